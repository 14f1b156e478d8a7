from doris_admin_operator.api import kinds
from doris_admin_operator.plan.model import memory
from doris_admin_operator.plan.model.holds import Guard
from tests.plan import given
from tests.plan.guards import verdicts
from tests.plan.guards.verdicts import ALLOWED, NOT_PLANNED, Saying, cases, overridden, refused, verdict, waits
from tests.plan.snapshots import BE, COMPUTE, HOUR

GUARD = Guard.LOADS_ARE_FLUSHED
ON_NO_VOLUME = given.integrated(persistent=False)
ROLL = given.out_of_date(BE[2])
REPLACE = given.integrated() + given.replacement(BE[2])
LOSES_ITS_CLAIM = given.integrated() + given.claims_deleted(BE[2])
AUTOSCALED = given.integrated(cn={"replicas": 2, "autoScalingPolicy": {"external": True}}) + given.patched(
    kinds.SCALER, "doris-cn", spec={"replicas": 1}
)
LOADED = given.unflushed(BE[2], 2)


def drained(ago):
    return given.decoupled() + given.compute_nodes(2) + given.draining(COMPUTE[2], ago)


def stopped_in_vain(times):
    return given.remembered(wal_checks={BE[2]: memory.WalCheck(request=BE[2], tries=times)})


@cases(
    {
        "its log is on a claim": (given.integrated() + ROLL + LOADED, ALLOWED),
        "its log is on no volume, and empty": (ON_NO_VOLUME + ROLL, ALLOWED),
        "its log is on no volume, and has loads": (
            ON_NO_VOLUME + ROLL + LOADED,
            refused(BE[2], "it has 2 unflushed loads", "A drain would stop the loads, but"),
        ),
        "its count cannot be read": (
            ON_NO_VOLUME + ROLL + given.unflushed(BE[2], given.TIMED_OUT),
            refused(BE[2], "WAL count cannot be read: it timed out"),
        ),
        "its count is too new to trust": (
            ON_NO_VOLUME + ROLL + given.just_started(BE[2]),
            waits(BE[2], "has only just started"),
        ),
        "it stays down, and its spec wants no volume": (ON_NO_VOLUME + ROLL + given.down(BE[2], HOUR), ALLOWED),
        "it stays down, and its claim would go": (
            LOSES_ITS_CLAIM + ROLL + given.down(BE[2], HOUR),
            refused(BE[2], "only this pod can replay", f"replace={BE[2]}"),
        ),
        "the override gives the loads up": (
            ON_NO_VOLUME + ROLL + LOADED + given.override(GUARD, BE[2]),
            overridden(GUARD, BE[2]),
        ),
    }
)
def test_before_a_restart(scene, expected):
    assert verdict(scene, GUARD, verdicts.restart(BE[2])) == expected


def test_where_a_backend_can_be_spared_a_drain_takes_the_place_of_the_hold():
    scene = given.integrated(be=4, persistent=False) + ROLL + LOADED
    assert verdict(scene, GUARD, verdicts.drain(BE[2])) == ALLOWED
    assert verdict(scene, GUARD, verdicts.restart(BE[2])) == NOT_PLANNED


@cases(
    {
        "it has no unflushed load": (REPLACE, ALLOWED),
        "it has unflushed loads": (REPLACE + LOADED, refused(BE[2], "it has 2 unflushed loads")),
        "it has just gone down": (REPLACE + given.down(BE[2]), waits(BE[2], "it may come back and flush its loads")),
        "it stays down": (REPLACE + given.down(BE[2], HOUR), ALLOWED),
        "it left Doris with loads that it can still flush": (
            REPLACE + given.unlisted(BE[2]) + given.remembered(stranded={BE[2]}),
            waits(BE[2], "it must join Doris again"),
        ),
        "two checks have found loads in its log": (REPLACE + stopped_in_vain(2), ALLOWED),
        "three checks have found loads in its log": (
            REPLACE + stopped_in_vain(3),
            refused(BE[2], "it was stopped 3 times"),
        ),
    }
)
def test_before_a_replacement(scene, expected):
    assert verdicts.replacement_verdict(scene, GUARD, BE[2]) == expected


@cases(
    {
        "a count of 0 is not enough": (REPLACE, NOT_PLANNED),
        "its log has been seen empty": (given.integrated() + given.log_seen_empty(BE[2]), ALLOWED),
        "the override spares the check": (REPLACE + LOADED + given.override(GUARD, BE[2]), overridden(GUARD, BE[2])),
    }
)
def test_before_the_claim_of_a_serving_backend_goes(scene, expected):
    assert verdict(scene, GUARD, verdicts.emptying(BE[2])) == expected


@cases(
    {
        "it serves": (AUTOSCALED, ALLOWED),
        "it has just gone down": (
            AUTOSCALED + given.down("doris-cn-1"),
            waits("doris-cn-1", "it may have unflushed loads"),
        ),
        "it stays down": (AUTOSCALED + given.down("doris-cn-1", HOUR), refused("doris-cn-1", "Bring it back")),
    }
)
def test_before_a_drain_that_an_autoscaler_asks_for(scene, expected):
    assert verdict(scene, GUARD, verdicts.drain("doris-cn-1")) == expected


SCALE_IN = given.integrated(be=4) + given.backends(3)


@cases(
    {
        "it serves": (SCALE_IN, ALLOWED),
        "it has just gone down": (SCALE_IN + given.down(BE[3]), waits(BE[3], "it may have unflushed loads")),
        "it stays down": (SCALE_IN + given.down(BE[3], HOUR), refused(BE[3], "Bring it back", "The override")),
        "the override gives the loads up": (
            SCALE_IN + given.down(BE[3], HOUR) + given.override(GUARD, BE[3]),
            overridden(GUARD, BE[3]),
        ),
    }
)
def test_before_a_drain_that_a_person_asks_for(scene, expected):
    assert verdict(scene, GUARD, verdicts.drain(BE[3])) == expected


@cases(
    {
        "it is drained, and its log is empty": (drained(60), ALLOWED),
        "its drain is too new for its count": (drained(10), waits(COMPUTE[2], "may be older than its drain")),
        "it has a load a minute after its drain": (
            drained(60) + given.unflushed(COMPUTE[2], 1),
            waits(COMPUTE[2], "it has 1 unflushed load"),
        ),
        "it has a load an hour after its drain": (
            drained(HOUR) + given.unflushed(COMPUTE[2], 1),
            refused(COMPUTE[2], "it has 1 unflushed load"),
        ),
        "its count cannot be read, and Doris has checked it": (
            drained(60) + given.unflushed(COMPUTE[2], given.TIMED_OUT),
            ALLOWED,
        ),
        "its count cannot be read, and its group has no other live node": (
            drained(60)
            + given.unflushed(COMPUTE[2], given.TIMED_OUT)
            + given.down(COMPUTE[0])
            + given.down(COMPUTE[1]),
            waits(COMPUTE[2], "WAL count cannot be read"),
        ),
        "it has just gone down": (
            drained(60) + given.down(COMPUTE[2]),
            waits(COMPUTE[2], "it may have unflushed loads"),
        ),
        "it stays down": (drained(HOUR) + given.down(COMPUTE[2], HOUR), refused(COMPUTE[2], "Bring it back")),
        "the override gives the load up": (
            drained(60) + given.unflushed(COMPUTE[2], 1) + given.override(GUARD, COMPUTE[2]),
            overridden(GUARD, COMPUTE[2]),
        ),
    }
)
def test_before_a_compute_node_is_dropped(scene, expected):
    assert verdict(scene, GUARD, verdicts.drop(COMPUTE[2])) == expected


@cases(
    {
        "the log is on a claim": (given.decoupled() + given.hibernation() + given.unflushed(COMPUTE[2], 2), ALLOWED),
        "the log's claim would go": (
            given.decoupled() + given.hibernation() + given.unflushed(COMPUTE[2], 2) + given.claims_deleted(COMPUTE[2]),
            refused(COMPUTE[2], "it has 2 unflushed loads"),
        ),
    }
)
def test_before_hibernation(scene, expected):
    assert verdict(scene, GUARD, verdicts.hibernation("doris-cg1")) == expected


@cases(
    {
        "the spec wants no volume, and so has given the loads up": (ON_NO_VOLUME + LOADED, ALLOWED),
        "a claim would go with an empty log": (LOSES_ITS_CLAIM, ALLOWED),
        "a claim would go with loads": (LOSES_ITS_CLAIM + LOADED, NOT_PLANNED),
    }
)
def test_before_an_eviction(scene, expected):
    assert verdicts.eviction_verdict(scene, GUARD, "doris-be") == expected


def test_status_says_why_no_pod_may_be_evicted():
    assert verdicts.eviction_warnings(LOSES_ITS_CLAIM + LOADED) == [Saying(BE[2], "it has 2 unflushed loads")]
