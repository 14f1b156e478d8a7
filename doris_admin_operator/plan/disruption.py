"""The guards on taking a pod away, cheapest first, and the restart itself."""

from doris_admin_operator.api.cluster.groups import Role
from doris_admin_operator.doris import members
from doris_admin_operator.doris.census import Freshness
from doris_admin_operator.doris.replication import Replication
from doris_admin_operator.plan import (
    actions,
    identity,
    internal_schema,
    last_copy,
    neighbours,
    quorum,
    settling,
    snapshot,
    steps,
    wal,
    wording,
)
from doris_admin_operator.plan.draft import Check, Draft
from doris_admin_operator.plan.holds import Guard, Hold
from doris_admin_operator.plan.roster import BACKEND_ROLES, ROLES_WITH_COPIES, STORING_ROLES, Node

MEMBER_PORTS = {Role.FE: "edit_log_port", **dict.fromkeys(BACKEND_ROLES, "heartbeat_service_port")}


def one_at_a_time(draft: Draft, node: Node) -> Hold | None:
    """Nothing goes while a pod that we took away is not back, or a peer is on its way down or up."""
    peers = STORING_ROLES if node.role in STORING_ROLES else (node.role,)
    for other in draft.nodes():
        independent = node.role == other.role == Role.COMPUTE and other.roster is not node.roster
        if other is node or independent:
            continue
        if other.name in draft.memory.absences or other.name in draft.memory.renewals:
            why = settling.unsettled(draft, other) or f"{other.name} is not back in full"
        elif other.role in peers and other.ordinal < other.roster.size and other.pod:
            in_motion = other.serving or other.alive or other.pod.terminating or other.pod.cannot_start
            why = (settling.unsettled(draft, other) if in_motion else None) or ""
        else:
            continue
        if why:
            waiting = not settling.needs_a_person(draft, other)
            advice = "" if waiting else f" Bring {other.name} back first."
            return Hold(Guard.ONE_AT_A_TIME, node.name, f"{node.name} waits its turn: {why}.{advice}", waiting)
    return None


def is_not_on_its_way_back(draft: Draft, node: Node) -> Hold | None:
    """A member that we have only restarted is not dead, and must not be emptied as if it were."""
    absence = draft.memory.absences.get(node.name)
    if absence is None or absence.emptied or wal.stays_down(draft, node) or settling.needs_a_person(draft, node):
        return None
    return Hold(Guard.ONE_AT_A_TIME, node.name, f"{node.name} is not emptied while it restarts: {node.state}.", True)


def another_serves(draft: Draft, node: Node) -> Hold | None:
    """A group without a quorum or replicas of its own keeps one pod serving, if it has more than one."""
    others = [other for other in node.roster.running if other is not node]
    if node.role in ROLES_WITH_COPIES or not node.serving or not others or any(o.serving for o in others):
        return None
    message = f"{node.name} is the only pod of {node.roster.group.field} that serves: {others[0].state}."
    return Hold(Guard.ONE_AT_A_TIME, node.name, message, not settling.needs_a_person(draft, others[0]))


def port_is_kept(draft: Draft, node: Node) -> Hold | None:
    """Doris knows a member by host and port, and the entry scripts register no second port for a host."""
    conf, key = node.roster.conf, MEMBER_PORTS.get(node.role)
    port = node.frontend.edit_log_port if node.frontend else node.backend.heartbeat_port if node.backend else None
    if conf is None or key is None or port in (None, conf.port(key)):
        return None
    message = (
        f"{node.name} is not restarted: Doris knows it at {key} {port}, and would lose it at {conf.port(key)}. "
        "Put the port back in its ConfigMap."
    )
    return Hold(Guard.PORT_IS_KEPT, node.name, message)


def address_is_kept(draft: Draft, node: Node) -> Hold | None:
    """A new pod gets a new IP. A backend registers again there, but an FE with its metadata does not."""
    by_ip = node.frontend is not None and node.pod is not None and node.frontend.host == node.pod.ip
    if not by_ip or not node.wanted or node.restart_empties:
        return None
    message = (
        f"{node.name} keeps running: Doris knows it by its IP, and would lose it at a new one. Move the FEs to "
        f"host names with enable_fqdn_mode, as the runbook {Guard.PORT_IS_KEPT} says."
    )
    return Hold(Guard.PORT_IS_KEPT, node.name, message)


def dead_holders(draft: Draft) -> list[members.Backend]:
    """An idle colocate tablet reads healthy with one of its backends dead, so those are counted as well."""
    return [each for each in (draft.doris.backends if draft.doris else ()) if each.tablets and not each.alive]


def tablets_keep_majority(draft: Draft, node: Node) -> Hold | None:
    if not node.stores_tablets or not node.alive or draft.doris is None:
        return None
    tablets = draft.read(snapshot.TABLET_HEALTH)
    dead = dead_holders(draft)
    if isinstance(tablets, snapshot.Unreadable):
        cause, waiting = f"tablet health cannot be read: {tablets.message}", tablets.missing_privilege is None
    elif sum(backend.tablets for backend in dead) > tablets.unrecoverable:
        hosts = wording.listing(backend.host.partition(".")[0] for backend in dead)
        cause, waiting = f"replicas are still on the dead {hosts}. Bring it back or replace it", tablets.cloning > 0
    elif why := _unseen_absence(draft, node):
        cause, waiting = f"{why}, which tablet health does not show yet", True
    elif internal_schema.is_being_raised(draft):
        cause, waiting = "Doris's own tables are first given their replicas", True
    elif short := settling.degraded(tablets):
        cause, waiting = f"{wording.count(short, 'tablet')} would be left short until Doris has repaired them", True
        settings = draft.read(snapshot.SETTINGS)
        if not isinstance(settings, snapshot.Unreadable) and settings.disable_tablet_scheduler:
            cause, waiting = (
                f"{cause}, which it does not while disable_tablet_scheduler is true. Set it to false",
                False,
            )
    else:
        return None
    return Hold(Guard.TABLETS_KEEP_MAJORITY, node.name, f"{node.name} keeps running: {cause}.", waiting)


def _unseen_absence(draft: Draft, node: Node) -> str | None:
    others = (each for each in draft.nodes(*STORING_ROLES) if each is not node and each.stores_tablets)
    away = (each for each in others if each.name in draft.memory.absences or each.pod is None or each.pod.terminating)
    return next(filter(None, (settling.unsettled(draft, each) for each in away)), None)


def views_keep_majority(draft: Draft, node: Node) -> Hold | None:
    """The same for materialized views. Each of their partitions is a statement, so this comes last."""
    why = settling.why_views_are_short(draft) if node.stores_tablets and node.alive and draft.doris else None
    return Hold(Guard.TABLETS_KEEP_MAJORITY, node.name, f"{node.name} keeps running: {why}.", True) if why else None


def no_running_job(draft: Draft, node: Node) -> Hold | None:
    if draft.cluster.decoupled or draft.doris is None:
        return None
    jobs = draft.read(snapshot.RUNNING_JOBS)
    if isinstance(jobs, snapshot.Unreadable):
        # A user that may not see jobs must still be able to scale and roll.
        cause = None if jobs.missing_privilege else f"running jobs cannot be read: {jobs.message}"
    else:
        cause = next((f"{job.kind.lower()} {job.label} of database {job.database} is running" for job in jobs), None)
    if cause is None and (resource := draft.seen.objects.backups.with_turn()):
        cause = f"{resource} is running"
    return Hold(Guard.NO_RUNNING_JOB, node.name, f"{node.name} waits: {cause}.", waiting=True) if cause else None


KEEPS_SERVICE: tuple[Check, ...] = (
    identity.doris_is_known,
    one_at_a_time,
    another_serves,
    quorum.quorum_survives_restart,
    tablets_keep_majority,
)
KEEPS_REPLICAS: tuple[Check, ...] = (tablets_keep_majority, views_keep_majority, last_copy.restart_keeps_last_copy_now)
KEEPS_DATA: tuple[Check, ...] = (last_copy.restart_keeps_last_copy, wal.restart_keeps_loads)
LOSES_NOTHING: tuple[Check, ...] = (address_is_kept, *KEEPS_DATA)
"""What a new pod would not get back. These bind an eviction as they do a restart."""
LAST_LOOK: tuple[Check, ...] = (neighbours.neighbours_are_settled, no_running_job, views_keep_majority)
"""These come and go, or walk the catalog, so they come after the guards that may hold a step for days."""
RESTART_GUARDS: tuple[Check, ...] = (
    port_is_kept,
    address_is_kept,
    *KEEPS_SERVICE,
    *KEEPS_DATA,
    *LAST_LOOK,
    last_copy.restart_keeps_last_copy_now,
)


def cost(draft: Draft, node: Node) -> str | None:
    """The downtime that taking this pod away cannot avoid."""
    if node.role == Role.FE:
        return quorum.restart_cost(draft, node)
    if node.role not in STORING_ROLES:
        return (
            f"{node.roster.group.field} has one pod, and is down until it is back." if node.roster.size == 1 else None
        )
    tables = draft.read(snapshot.replication(Freshness.WHOLE)) if node.stores_tablets else None
    if not isinstance(tables, Replication):
        return None
    settings = draft.read(snapshot.SETTINGS)
    minimum = None if isinstance(settings, snapshot.Unreadable) else settings.min_load_replicas
    for demand in last_copy.fewest_first(draft, tables, node):
        replicas = demand.allocation.total
        if replicas == 1:
            return f"{demand.table} has 1 replica, so parts of it are unavailable until then."
        if demand.needed_for_loads(minimum) == replicas:
            needs = f"min_load_replica_num {demand.min_load_replicas} of " if demand.min_load_replicas else ""
            return f"{demand.table} has {needs}{replicas} replicas, so loads into it fail until then."
    return None


def restart(draft: Draft, node: Node, reason: steps.Reason, why: str, overrides: tuple[str, ...] = ()) -> bool:
    """Restart a pod that serves, if that is safe now. Returns whether it is."""
    used = draft.clear(node, RESTART_GUARDS)
    if used is None or node.pod is None:
        return False
    price = cost(draft, node)
    # A compute node has nothing to lose but its write-ahead log, which can be on a claim when its cache is not.
    emptied = wal.goes_with_the_pod(node) if node.role == Role.COMPUTE else node.restart_empties
    actions.expect_back(draft, node, emptied=emptied, cost=price)
    message = f"Restarting {node.name}: {why}." + (f" {price}" if price else "")
    actions.delete(draft, reason, message, node.pod.body, node.lane, overrides + used)
    return True
