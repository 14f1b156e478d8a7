"""What a cluster would lose if some of its members went at once."""

import collections
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from enum import IntEnum

from doris_admin_operator.api.cluster.groups import Role
from doris_admin_operator.doris import members
from doris_admin_operator.doris.replication import Allocation, Demand
from doris_admin_operator.plan.facts import quorum
from doris_admin_operator.plan.facts.whereabouts import Placed

Goes = Callable[[Placed], bool]


class Stake(IntEnum):
    """What can be lost, the gravest first."""

    QUORUM = 0
    DATA = 1
    SERVICE = 2
    LOADS = 3
    MAJORITY = 4


@dataclass(frozen=True, slots=True)
class Loss:
    stake: Stake
    what: str
    """Follows "would cost"."""


@dataclass(frozen=True, slots=True)
class Layout:
    """The members that matter to the loss of a zone."""

    followers: Sequence[Placed]
    backends: Sequence[Placed]
    """Those that can store replicas."""
    services: dict[str, list[Placed]]
    """The MetaService and each compute group, of which one pod must be left."""

    @property
    def holders(self) -> list[Placed]:
        return [each for each in self.backends if _backend(each).tablets]

    @property
    def at_stake(self) -> list[Placed]:
        return [*self.followers, *self.holders, *(each for pods in self.services.values() for each in pods)]


def layout(placed: Sequence[Placed], *, decoupled: bool) -> Layout:
    services: dict[str, list[Placed]] = {}
    for each in placed:
        if each.node and each.node.role == Role.META_SERVICE:
            services.setdefault("the MetaService", []).append(each)
        elif each.node and each.node.role == Role.COMPUTE and each.node.wanted:
            services.setdefault(f"the compute group {each.node.roster.group.unique_id}", []).append(each)
    stores = (each for each in placed if isinstance(each.member, members.Backend) and not decoupled)
    return Layout(
        followers=[each for each in placed if quorum.votes(each.member)],
        backends=[each for each in stores if _can_store(each)],
        services=services,
    )


def of_members(members_now: Layout, goes: Goes) -> Iterator[Loss]:
    """The quorum and the services that would be lost."""
    total, left = len(members_now.followers), sum(not goes(each) for each in members_now.followers)
    if left < quorum.majority(total):
        yield Loss(Stake.QUORUM, f"the FEs' quorum ({left} of {total} followers would be left)")
    for name, pods in members_now.services.items():
        if all(map(goes, pods)):
            yield Loss(Stake.SERVICE, f"every pod of {name}")


def of_tables(
    members_now: Layout, goes: Goes, demands: Sequence[Demand], *, anywhere: bool = False, short: int = 0
) -> Iterator[Loss]:
    """What each table's unluckiest tablet would lose.

    Doris puts a tablet's replicas on different backends of the tags that its table names, and knows nothing of zones.
    With `anywhere` they can be on any tag, and `short` of them may be missing already.
    """
    gone = collections.Counter(_backend(each).location for each in members_now.holders if goes(each))
    for demand in demands if gone else ():
        total = demand.allocation.total
        lost = gone.total() if anywhere else sum(min(share, gone[tag]) for tag, share in demand.allocation.shares)
        left = max(total - lost - short, 0) if lost else total
        count = f"({left} of {total} replicas may be left)"
        if not left:
            yield Loss(Stake.DATA, f"data of {demand.table} {count}")
        elif left < demand.needed_for_loads(None):
            yield Loss(Stake.LOADS, f"loads into {demand.table} {count}")
        elif left < quorum.majority(total):
            yield Loss(Stake.MAJORITY, f"the majority of {demand.table} {count}")


def stops_creation(members_now: Layout, goes: Goes, allocations: Sequence[Allocation]) -> bool:
    """Whether some tag would have fewer live backends than a new table or partition asks of it."""
    staying = (_backend(each) for each in members_now.backends if not goes(each))
    left = collections.Counter(backend.location for backend in staying if not backend.decommissioned)
    return any(share > left[tag] for allocation in allocations for tag, share in allocation.shares)


def _can_store(placed: Placed) -> bool:
    """Doris does not say of a dead backend whether it only computes."""
    backend = _backend(placed)
    return backend.tablets > 0 or not (backend.compute_only or (placed.node and placed.node.role == Role.CN))


def _backend(placed: Placed) -> members.Backend:
    assert isinstance(placed.member, members.Backend)
    return placed.member
