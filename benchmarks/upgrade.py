"""How long a roll takes on the simulated clock. It needs no sandbox."""

from collections.abc import Iterator

from benchmarks.figures import Figure
from doris_admin_operator.plan.model import clock
from tests.proof import clusters

_PER_ZONE = 10


def upgrade() -> Iterator[Figure]:
    in_turn, by_zone = _seconds(rollout={"maxUnavailable": 1}), _seconds()
    shown = f"{by_zone:.0f} s, and {in_turn:.0f} s in turn"
    yield Figure(f"upgrading {3 * _PER_ZONE} backends in three zones", shown, "a fifth of that", by_zone <= in_turn / 5)


def _seconds(**spec: object) -> float:
    cluster = clusters.zoned(_PER_ZONE, **spec)
    started, before = cluster.world.now, cluster.pods("be")
    cluster.upgrade("3.0.9", "be")
    cluster.tick()
    cluster.until(lambda: cluster.is_true("Ready"), 5 * 3600)
    assert not before.items() & cluster.pods("be").items() and not cluster.harm().tablets_unavailable
    # The rig's clock has by now moved past the tick in which the cluster became Ready.
    return clock.parse(cluster.condition("Ready")["lastTransitionTime"]) - started
