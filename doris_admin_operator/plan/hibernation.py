"""Stopping a whole cluster, with its members and volumes kept.

Backends stop first and together: they need the FE to commit their last loads, and none is left to clone to. Then the
FEs stop, and then the MetaService. Waking is a start like any other, in the opposite order.
"""

from doris_admin_operator.api.cluster.groups import Role
from doris_admin_operator.plan import disruption, identity, last_copy, roster, wal
from doris_admin_operator.plan.draft import Draft
from doris_admin_operator.plan.holds import Guard, Hold
from doris_admin_operator.plan.roster import STORING_ROLES, Node

_ORDER = ((*roster.BACKEND_ROLES, Role.BROKER), (Role.FE,), (Role.META_SERVICE,))


def stop(draft: Draft) -> bool:
    """Returns whether the cluster is hibernating, in which case no member may change."""
    draft.memory.hibernating = draft.cluster.hibernate and (draft.memory.hibernating or _may_begin(draft))
    if not draft.memory.hibernating:
        return False
    for each in draft.rosters:
        draft.memory.asleep.setdefault(each.group.key, each.irreplaceable(each.live))
    draft.memory.absences.clear()
    draft.memory.revivals.clear()
    stopping = None
    for tier in _ORDER:
        for each in draft.of_role(*tier):
            each.stopped = stopping is None or not each.live_replicas
        stopping = stopping or next((node for node in draft.nodes(*tier) if node.pod), None)
    if stopping:
        message = f"Stopping {stopping.roster.group.field}. Doris answers no query until it is woken."
        draft.working_on(stopping.lane, "Hibernating", message)
    return True


def finish_waking(draft: Draft) -> None:
    sleepers = {each.group.key for each in draft.rosters if each.size and not each.live_replicas}
    draft.memory.asleep = {key: left for key, left in draft.memory.asleep.items() if key in sleepers}


def _may_begin(draft: Draft) -> bool:
    started = [node for node in draft.nodes() if node.pod and node.pod.has_run]
    whole_cluster = (identity.doris_is_known, disruption.no_running_job)
    each_pod = (last_copy.volumes_are_known, _data_is_on_volumes, disruption.address_is_kept, wal.restart_keeps_loads)
    verdicts = [draft.clear(node, whole_cluster) for node in started[:1]]
    verdicts += [draft.clear(node, each_pod) for node in started]
    if started and None not in verdicts:
        started[0].roster.overrides += tuple(entry for used in verdicts for entry in used or ())
    return None not in verdicts


def _data_is_on_volumes(draft: Draft, node: Node) -> Hold | None:
    stores = node.role in STORING_ROLES and (node.backend is None or node.backend.tablets > 0)
    if not (stores or node.role == Role.FE) or not node.restart_empties:
        return None
    message = (
        f"The cluster keeps running: the data of {node.name} is on no volume, and would be lost. "
        f"Give {node.roster.group.field} persistent volumes first."
    )
    return Hold(Guard.LAST_COPY, node.name, message)
