"""The guard `tablets_keep_majority`. A tablet takes no load without a majority of its replicas."""

from doris_admin_operator.plan.facts import internal_tables, settling, tablet_health
from doris_admin_operator.plan.guards.proposals import Proposal
from doris_admin_operator.plan.model import snapshot, wording
from doris_admin_operator.plan.model.holds import Guard, Hold
from doris_admin_operator.plan.model.roster import STORING_ROLES, Node
from doris_admin_operator.plan.model.view import View


def tablets_keep_majority(view: View, proposal: Proposal) -> Hold | None:
    """Hold a backend while some tablet lacks a replica. The last look is at materialized views, which is costly."""
    node = proposal.node
    if not node.stores_tablets or not node.alive or view.doris is None:
        return None
    return _of_views(view, node) if proposal.is_last_look else _of_tables(view, node)


def _of_tables(view: View, node: Node) -> Hold | None:
    tablets = view.read(snapshot.TABLET_HEALTH)
    dead = tablet_health.dead_holders(view)
    if isinstance(tablets, snapshot.Unreadable):
        cause, waiting = f"tablet health cannot be read: {tablets.message}", tablets.missing_privilege is None
    elif sum(backend.tablets for backend in dead) > tablets.unrecoverable:
        hosts = wording.listing(backend.host.partition(".")[0] for backend in dead)
        cause, waiting = f"replicas are still on the dead {hosts}. Bring it back or replace it", tablets.cloning > 0
    elif why := _unseen_absence(view, node):
        cause, waiting = f"{why}, which tablet health does not show yet", True
    elif internal_tables.is_being_raised(view):
        cause, waiting = "Doris's own tables are first given their replicas", True
    elif short := tablet_health.degraded(tablets):
        cause, waiting = f"{wording.count(short, 'tablet')} would be left short until Doris has repaired them", True
        settings = view.read(snapshot.SETTINGS)
        if not isinstance(settings, snapshot.Unreadable) and settings.disable_tablet_scheduler:
            cause += ", which it does not while disable_tablet_scheduler is true. Set it to false"
            waiting = False
    else:
        return None
    return Hold(Guard.TABLETS_KEEP_MAJORITY, node.name, f"{node.name} keeps running: {cause}.", waiting)


def _unseen_absence(view: View, node: Node) -> str | None:
    """Why another backend is away or unsettled, which tablet health may not show yet, or None."""
    others = (other for other in view.nodes(*STORING_ROLES) if other is not node and other.stores_tablets)
    away = (
        other for other in others if other.name in view.memory.absences or other.pod is None or other.pod.terminating
    )
    return next(filter(None, (settling.unsettled(view, other) for other in away)), None)


def _of_views(view: View, node: Node) -> Hold | None:
    why = tablet_health.why_views_are_short(view)
    return Hold(Guard.TABLETS_KEEP_MAJORITY, node.name, f"{node.name} keeps running: {why}.", True) if why else None
