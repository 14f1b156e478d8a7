"""Scenes with a pool in each of three zones, beside three backends on `default` that hold one table."""

from doris_admin_operator.doris import replication, user_access
from doris_admin_operator.plan.model import memory
from tests.plan import given, snapshots
from tests.plan.snapshots import GIB, HOUR, NOW, TABLE_ID

ZONES = {"zone_a": 1, "zone_b": 1, "zone_c": 1}
IN_ZONES, ON_DEFAULT = replication.Allocation.of(ZONES), snapshots.allocation(3)


def with_pools(per_zone=1):
    scene = given.integrated(bePools=[{"name": zone, "replicas": per_zone} for zone in "abc"])
    for zone in "abc":
        for ordinal in range(per_zone):
            empty = {"tablets": 0, "data_bytes": 0, "available_bytes": 100 * GIB}
            scene += given.member(f"doris-be-{zone}-{ordinal}", location=f"zone_{zone}", **empty)
    answers = {"forcing": user_access.Forcing(), "user_tags": {}, "workload_groups": (), "colocate_groups": ()}
    answers |= {"sessions": user_access.Sessions(), "recent_jobs": ()}
    return sum((given.answer(*each) for each in answers.items()), scene) + orders(ON_DEFAULT)


def orders(allocation, gib=10, state="NORMAL", **fields):
    """sales.orders, of which one replica has that size."""
    layout = replication.Layout(
        TABLE_ID, "sales", "orders", (replication.Stored(allocation, 10, gib * GIB),), state=state
    )
    demand = replication.Demand("sales", "orders", allocation)
    return given.answer("replication", replication.Replication((demand,), layouts=[layout], **fields))


def in_force(settled=None, **fields):
    record = memory.Placement(forced=str(IN_ZONES), settled=settled, **fields)
    return given.remembered(placement=record) + given.answer("forcing", user_access.Forcing(str(IN_ZONES)))


def moved(**fields):
    return in_force(NOW - HOUR, **fields) + orders(IN_ZONES)
