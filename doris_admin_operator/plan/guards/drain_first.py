"""The guard `drain_first`. No refusal and no timeout turns a drain into a drop. Only a person's override does."""

from doris_admin_operator.api.cluster import status
from doris_admin_operator.doris import statements
from doris_admin_operator.plan.guards.data_fits import data_fits
from doris_admin_operator.plan.guards.proposals import Action, Proposal
from doris_admin_operator.plan.guards.replicas_fit import replicas_fit
from doris_admin_operator.plan.model import clock, snapshot, wording
from doris_admin_operator.plan.model.holds import Guard, Hold
from doris_admin_operator.plan.model.roster import Node
from doris_admin_operator.plan.model.view import View


def drain_first(view: View, node: Node, progress: status.DrainStatus | None = None) -> Hold | None:
    """Hold a backend that Doris refuses to drain or, given its group's `progress`, whose drain stands still."""
    return _is_refused(view, node) if progress is None else _stands_still(view, node, progress)


def _is_refused(view: View, node: Node) -> Hold | None:
    refusal = view.refusal(statements.Name.DECOMMISSION_BACKENDS, node.name)
    if not refusal:
        return None
    message = f"{node.name} stays: Doris refuses to drain it: {refusal} The override drops it with its data."
    return Hold(Guard.DRAIN_FIRST, node.name, message)


def _stands_still(view: View, node: Node, progress: status.DrainStatus) -> Hold | None:
    if view.now < clock.latest(progress.last_progress_time) + _patience(view):
        return None
    message = (
        f"The drain of {node.name} has not moved since {progress.last_progress_time}, with "
        f"{wording.count(progress.tablets_left, 'tablet')} left. {_likely_cause(view, node)} "
        "It is never forced; the override drops the backend with what it still holds."
    )
    return Hold(Guard.DRAIN_FIRST, node.name, message)


def _patience(view: View) -> float:
    """How long a drain may stand still before it is stalled.

    In each round Doris waits for the loads of every dead backend that drains, and it may take two rounds to drop one.
    """
    dead = sum(backend.decommissioned and not backend.alive for backend in view.doris.backends) if view.doris else 0
    return view.timings.stall + 2 * dead * view.timings.wal_give_up


def _likely_cause(view: View, node: Node) -> str:
    """Why a drain stands still, as far as Doris shows it, and what to do about that."""
    if view.cluster.decoupled:
        dead = "" if node.alive else f"{node.name} is dead. "
        return (
            f"{dead}It ends when the MetaService is up, another node of the group is alive and its loads are flushed."
        )
    settings, tablets = view.read(snapshot.SETTINGS), view.read(snapshot.TABLET_HEALTH)
    known = None if isinstance(settings, snapshot.Unreadable) else settings
    if known and known.disable_tablet_scheduler:
        return "disable_tablet_scheduler is true: set it to false."
    lost = None if isinstance(tablets, snapshot.Unreadable) or not tablets.unrecoverable else tablets
    if lost and node.backend and 0 < node.backend.tablets <= lost.unrecoverable == lost.unrecoverable_internal:
        return (
            "What it holds belongs to Doris's own audit log, and has no good replica to copy. As root, "
            "TRUNCATE TABLE __internal_schema.audit_log lets the drain end."
        )
    if lost and not node.alive:
        return f"It is dead, with the last replica of {wording.count(lost.unrecoverable, 'tablet')}: bring it back."
    proposal = Proposal(Action.DRAIN, node)
    if unfit := replicas_fit(view, proposal) or data_fits(view, proposal):
        return unfit.message
    if known and not known.drop_backend_after_decommission:
        return "drop_backend_after_decommission is false, so Doris will not drop it: set it to true."
    if lost and node.stores_tablets:
        return (
            f"{wording.count(lost.unrecoverable, 'tablet')} in the cluster cannot be moved, for want of a good "
            "replica. Find them in SHOW PROC '/cluster_health/tablet_health', and restore, truncate or drop their "
            "partitions."
        )
    if node.backend and not node.backend.tablets:
        return "Its group-commit loads are probably not flushed: see wal_total_count in its /brpc_metrics."
    if known and known.disable_colocate_balance:
        return "disable_colocate_balance is true, which keeps colocate tablets in place: set it to false."
    unseen = "" if known else "Check that disable_tablet_scheduler is false, which takes ADMIN_PRIV to read. "
    return f"{unseen}See the errors in SHOW PROC '/cluster_balance/history_tablets'."
