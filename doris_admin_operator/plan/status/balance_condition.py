"""The condition `Balanced`: whether the backends that the spec asks for have got their share of the data."""

from collections.abc import Iterable

from doris_admin_operator.api.cluster.groups import Role
from doris_admin_operator.doris import balance, members
from doris_admin_operator.doris.replication import Source
from doris_admin_operator.plan.facts import claim_moves
from doris_admin_operator.plan.model import conditions, last_status, snapshot, wording
from doris_admin_operator.plan.model.reasons import Reason, Remark
from doris_admin_operator.plan.model.roster import Node
from doris_admin_operator.plan.model.view import View
from doris_admin_operator.plan.status import carried

TYPE = "Balanced"

_ENOUGH_TO_SHARE = 10
"""With this many replicas on the average backend, the tablets are not too few to give each backend some."""
_EVEN = "Doris has spread the data over the backends of each location tag."
_CHANGING_TAGS = "Replicas have yet to move to other location tags."
_AS_EVEN_AS_IT_GETS = "Doris has nothing more to move. The tablets are too few or too unlike to spread evenly."


def assess(view: View) -> conditions.Verdict:
    """The condition. It is never True of an edit before that edit's backends are there."""
    if view.doris is None:
        generation = last_status.condition(view.seen.resource, TYPE).get("observedGeneration")
        is_same_spec = generation == view.cluster.generation
        return carried.without_doris(view, TYPE) if is_same_spec else (None, Remark(Reason.NOT_READ, ""))
    if view.cluster.hibernate:
        return None, Remark(Reason.NOT_READ, "")
    if change := _change_of_members(view):
        return False, change
    if view.cluster.decoupled:
        message = "The data is in shared storage, so none has to move. A new backend fills its cache as it is read."
        return True, Remark(Reason.NO_REPLICAS, message)
    seen = view.doris.balancing
    if not isinstance(seen, snapshot.Balancing):
        return None, Remark(Reason.NOT_READ, f"Doris's balance cannot be read: {seen.message}" if seen else "")
    if unseen := seen.balance.unseen(view.doris.backends):
        message = f"Doris's balancer has yet to take in the disks of {_names(view, (each.id for each in unseen))}."
        return False, Remark(Reason.WAITING_FOR_MEMBER, message)
    if _changes_tags(view, view.doris):
        return False, Remark(Reason.BALANCING, _CHANGING_TAGS)
    if seen.is_settling and not carried.last(view, TYPE)[0]:
        return False, Remark(Reason.BALANCING, "The backends are evenly filled, and Doris is finishing its last moves.")
    return (True, Remark(Reason.BALANCED, _EVEN)) if seen.balance.is_even else _while_uneven(view, seen)


def _change_of_members(view: View) -> Remark | None:
    """Why the backends are not yet those that the spec asks for."""
    rosters = view.of_role(Role.COMPUTE if view.cluster.decoupled else Role.BE)
    wanted = (roster.node(ordinal) for roster in rosters for ordinal in range(roster.wanted))
    if missing := [node.name for node in wanted if not _has_joined(node)]:
        return Remark(Reason.WAITING_FOR_MEMBER, f"Doris has yet to hear from {wording.listing(missing)}.")
    leaving = [node.name for roster in rosters for node in roster.leavers]
    leaving += [node.name for roster in rosters for node in claim_moves.to_move(view, roster)]
    if not leaving and view.doris and not view.cluster.decoupled:
        draining = (each.id for each in view.doris.backends if each.decommissioned and each.tablets)
        leaving = [names] if (names := _names(view, draining)) else []
    if leaving:
        return Remark(Reason.BALANCING, f"The data has yet to leave {wording.listing(leaving)}.")
    return None


def _changes_tags(view: View, doris: snapshot.Doris) -> bool:
    """Whether replicas are on their way to other tags, or will be. Doris cannot move every view, so none counts."""
    if doris.recent_health and doris.recent_health.on_other_tags:
        return True
    if not view.cluster.placement or doris.recent_replication is None:
        return False
    if not doris.has_every_table and carried.last(view, TYPE)[1].message == _CHANGING_TAGS:
        return True
    stored = (each for each in doris.recent_replication.demands if each.source is Source.PARTITIONS)
    tables = (each for each in stored if not (each.is_view or each.is_internal))
    return any(dict(each.allocation.shares) != view.cluster.placement for each in tables)


def _has_joined(node: Node) -> bool:
    """Whether Doris has the backend, under its pool's tag. One that has data and is restarting still counts."""
    backend = node.backend
    if backend is None or node.roster.group.location not in (None, backend.location):
        return False
    has_run = backend.last_start is not None if node.role == Role.COMPUTE else backend.total_bytes > 1
    return backend.alive or has_run or backend.tablets > 0


def _while_uneven(view: View, seen: snapshot.Balancing) -> conditions.Verdict:
    assert view.doris is not None
    found, (was_true, said) = seen.balance, carried.last(view, TYPE)
    starved = _starved(found)
    if seen.switched_off:
        if view.memory.balancer is None or view.memory.balancer.get(seen.switched_off, True):
            message = (
                f"The data is uneven, and {seen.switched_off} keeps Doris from moving it. Set it to false, in fe.conf "
                "and with ADMIN SET FRONTEND CONFIG."
            )
            return False, Remark(Reason.BALANCER_OFF, message)
        if was_true and not starved:
            return True, said
        return False, Remark(Reason.BALANCER_OFF, "Balancing is paused for the roll, and goes on after it.")
    if seen.is_moving:
        return False, _progress(view, found)
    if not seen.is_idle:
        # After a restart of the operator, or a table's coming or going, nothing has shown the last verdict wrong.
        stands = (was_true and not starved and not found.unstable_groups) or said.reason == Reason.UNEVEN
        return (was_true, said) if stands else (False, _progress(view, found))
    dead = {each.id for each in view.doris.backends if not each.alive}
    if waiting := [load.backend_id for load in found.loads if load.rank == "LOW" and load.backend_id in dead]:
        if was_true:
            return True, said
        return False, Remark(Reason.WAITING_FOR_MEMBER, f"Doris cannot fill {_names(view, waiting)} while it is dead.")
    if starved:
        message = (
            f"Doris moves nothing to {_names(view, starved)}, which has less than half its share of the replicas. "
            "Look at disable_balance, and at the errors in SHOW PROC '/cluster_balance/history_tablets'."
        )
        return False, Remark(Reason.UNEVEN, message)
    if found.unstable_groups:
        message = (
            f"The colocate group {wording.listing(found.unstable_groups)} is not stable, and Doris moves nothing. "
            "See its ErrorMsg in SHOW PROC '/colocation_group'."
        )
        return False, Remark(Reason.UNEVEN, message)
    return True, Remark(Reason.BALANCED, _AS_EVEN_AS_IT_GETS)


def _starved(found: balance.Balance) -> list[int]:
    """The backends that are so far short of their share that large tablets do not explain it."""
    counts: dict[tuple[str, str], list[int]] = {}
    for load in found.loads:
        counts.setdefault((load.location, load.medium), []).append(load.replicas)
    means = {key: sum(replicas) / len(replicas) for key, replicas in counts.items()}
    low = ((load, means[load.location, load.medium]) for load in found.loads if load.rank == "LOW")
    return [load.backend_id for load, mean in low if mean >= _ENOUGH_TO_SHARE and load.replicas < mean / 2]


def _progress(view: View, found: balance.Balance) -> Remark:
    if low := [load.backend_id for load in found.loads if load.rank == "LOW"]:
        return Remark(Reason.BALANCING, f"Doris has yet to fill {_names(view, low)}.")
    if high := [load.backend_id for load in found.loads if load.rank == "HIGH"]:
        return Remark(Reason.BALANCING, f"Doris has yet to move data off {_names(view, high)}.")
    return Remark(Reason.BALANCING, f"Doris is moving the colocate group {wording.listing(found.unstable_groups)}.")


def _names(view: View, backend_ids: Iterable[int]) -> str:
    """The backends as a listing: ours by their pods, and others by their hosts."""
    if not (ids := set(backend_ids)):
        return ""
    names = {each.id: each.host for each in view.foreign if isinstance(each, members.Backend)}
    names |= {node.backend.id: node.name for node in view.nodes() if node.backend}
    return wording.listing(sorted(names.get(each, f"backend {each}") for each in ids))
