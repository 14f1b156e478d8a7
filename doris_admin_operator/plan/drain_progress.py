"""How far a group's drains have come, and the likely cause when they stop moving."""

from collections.abc import Sequence

from doris_admin_operator.api.cluster import status
from doris_admin_operator.plan import capacity, clock, earlier, snapshot, wording
from doris_admin_operator.plan.draft import Draft
from doris_admin_operator.plan.holds import Guard, Hold
from doris_admin_operator.plan.roster import Node, Roster

_MEMBERS_SHOWN = 5


def follow_all(draft: Draft) -> None:
    """For a cluster that we leave alone: Doris goes on with its drains, and status with them."""
    for each in draft.rosters:
        follow(draft, each, [node for node in each if node.backend and node.name in draft.memory.drains])


def follow(draft: Draft, each: Roster, nodes: Sequence[Node]) -> None:
    if not nodes:
        return
    each.drain = drain = _measure(draft, each, nodes)
    if draft.now < clock.latest(drain.last_progress_time) + _patience(draft):
        each.busy = True
        names = wording.listing(node.name for node in nodes)
        message = f"Draining {names}: {drain.tablets_left} of {drain.tablets_at_start} tablets left."
        draft.working_on(each.group.key, "Draining", message, draft.timings.busy_poll)
        return
    node = max(nodes, key=lambda node: node.backend.tablets if node.backend else 0)
    message = (
        f"The drain of {node.name} has not moved since {drain.last_progress_time}, with "
        f"{wording.count(drain.tablets_left, 'tablet')} left. {_likely_cause(draft, node)} "
        "It is never forced; the override drops the backend with what it still holds."
    )
    draft.holds.append(Hold(Guard.DRAIN_FIRST, node.name, message, group=each.group.key))


def _patience(draft: Draft) -> float:
    """How long a drain may stand still before it is stalled.

    In each round Doris waits for the loads of every dead backend that drains, and it may take two rounds to drop one.
    """
    dead = sum(each.decommissioned and not each.alive for each in draft.doris.backends) if draft.doris else 0
    return draft.timings.stall + 2 * dead * draft.timings.wal_give_up


def _measure(draft: Draft, each: Roster, nodes: Sequence[Node]) -> status.DrainStatus:
    drains = [draft.memory.drains.get(node.name) for node in nodes]
    left = [node.backend.tablets if node.backend else 0 for node in nodes]
    members = [
        status.DrainingMember(pod=node.name, tablets_left=now, tablets_at_start=max(drain.tablets if drain else 0, now))
        for node, drain, now in zip(nodes, drains, left, strict=True)
    ]
    before = earlier.group_status(draft.seen.resource, each.group).get("drain") or {}
    # Backends that have finished still count, so that the percentage does not fall back.
    at_start = max(sum(member.tablets_at_start for member in members), before.get("tabletsAtStart", 0))
    unmoved = (before.get("tabletsLeft"), before.get("backends")) == (sum(left), len(nodes))
    started = min((drain.started for drain in drains if drain), default=draft.now)
    return status.DrainStatus(
        backends=len(nodes),
        tablets_left=sum(left),
        tablets_at_start=at_start,
        percent=100 - -(-100 * sum(left) // at_start) if at_start else 100,
        start_time=before.get("startTime") or clock.stamp(started),
        last_progress_time=before["lastProgressTime"] if unmoved else clock.stamp(draft.now),
        members=members[:_MEMBERS_SHOWN],
    )


def _likely_cause(draft: Draft, node: Node) -> str:
    if draft.cluster.decoupled:
        dead = "" if node.alive else f"{node.name} is dead. "
        return (
            f"{dead}It ends when the MetaService is up, another node of the group is alive and its loads are flushed."
        )
    settings, tablets = draft.read(snapshot.SETTINGS), draft.read(snapshot.TABLET_HEALTH)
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
    if unfit := capacity.replicas_fit(draft, node) or capacity.data_fits(draft, node):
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
