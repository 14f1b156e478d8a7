from doris_admin_operator.doris import health
from doris_admin_operator.doris.census import Freshness
from doris_admin_operator.plan.model.holds import Guard
from tests.plan import given
from tests.plan.guards import verdicts
from tests.plan.guards.verdicts import ALLOWED, NOT_PLANNED, Saying, cases, overridden, refused, verdict
from tests.plan.snapshots import BE, FE, HOUR

GUARD = Guard.LAST_COPY
ON_NO_VOLUME = given.integrated(persistent=False)
ROLL = given.out_of_date(BE[2])
REPLACE = given.integrated() + given.replacement(BE[2])
DEAD = given.down(BE[2], HOUR)
LOST_TABLETS = given.answer("tablet_health", health.TabletHealth(unrecoverable=4))
MISSING_CONFIG = given.spec(beSpec={"configMapInfo": {"configMapName": "absent", "resolveKey": "be.conf"}})
HIBERNATE = given.integrated() + given.hibernation()


@cases(
    {
        "every table has three replicas": (REPLACE, ALLOWED),
        "a table has one replica": (
            REPLACE + given.table(1),
            refused(BE[2], "sales.orders has one replica", '"replication_num" = "3"'),
        ),
        "that table is on another location tag": (REPLACE + given.table(1, location="cold"), ALLOWED),
        "only the last look shows that table": (
            REPLACE + given.table(1, Freshness.FRESH),
            refused(BE[2], "sales.orders has one replica"),
        ),
        "it is dead, and every tablet has another replica": (REPLACE + DEAD + given.table(1), ALLOWED),
        "it is dead, and some tablets have no other replica": (
            REPLACE + DEAD + LOST_TABLETS,
            refused(BE[2], "4 tablets may have no other replica"),
        ),
        "it is dead, and a materialized view has one replica": (
            REPLACE + DEAD + given.table(1, is_view=True),
            refused(BE[2], "Create the materialized view again"),
        ),
        "the tables cannot be read": (
            REPLACE + given.answer("replication", given.TIMED_OUT),
            refused(BE[2], "cannot be read: it timed out"),
        ),
        "the override gives the table up": (
            REPLACE + given.table(1) + given.override(GUARD, BE[2]),
            overridden(GUARD, BE[2]),
        ),
    }
)
def test_before_a_replacement(scene, expected):
    assert verdicts.replacement_verdict(scene, GUARD, BE[2]) == expected


@cases(
    {
        "its peers are as they were": (given.integrated() + given.log_seen_empty(BE[2]), ALLOWED),
        "its peers have failed meanwhile": (
            given.integrated() + given.log_seen_empty(BE[2]) + LOST_TABLETS,
            refused(BE[2], "4 tablets may have no other replica"),
        ),
    }
)
def test_once_its_log_has_been_seen_empty(scene, expected):
    assert verdict(scene, GUARD, verdicts.emptying(BE[2])) == expected


@cases(
    {
        "a table of one replica is on a claim": (given.integrated() + ROLL + given.table(1), ALLOWED),
        "a table of three replicas is on no volume": (ON_NO_VOLUME + ROLL, ALLOWED),
        "a table of one replica is on no volume": (
            ON_NO_VOLUME + ROLL + given.table(1),
            refused(BE[2], "has one replica", "A restart would empty it"),
        ),
        "its claim is being deleted": (
            given.integrated() + ROLL + given.table(1) + given.claims_deleted(BE[2]),
            refused(BE[2], "A restart would empty it"),
        ),
        "it is down with no volume, and Doris cannot be read": (
            ON_NO_VOLUME + ROLL + DEAD + given.outage(),
            refused(BE[2], "it may have the last replica"),
        ),
    }
)
def test_before_a_backend_restarts(scene, expected):
    assert verdict(scene, GUARD, verdicts.restart(BE[2])) == expected


@cases(
    {
        "the only FE has a claim": (given.integrated(fe=1) + given.out_of_date(FE[0]), ALLOWED),
        "one of three followers has no volume": (ON_NO_VOLUME + given.out_of_date(FE[0]), ALLOWED),
        "the only FE has no volume": (
            given.integrated(fe=1, persistent=False) + given.out_of_date(FE[0]),
            refused(FE[0], "the other followers have no majority", "Set feSpec.replicas to 3"),
        ),
    }
)
def test_before_a_frontend_restarts(scene, expected):
    assert verdict(scene, GUARD, verdicts.restart(FE[0])) == expected


@cases(
    {
        "its last replicas are on a claim": (given.integrated() + given.long_dead(BE[2]) + LOST_TABLETS, ALLOWED),
        "its last replicas are on no volume": (
            ON_NO_VOLUME + given.long_dead(BE[2]) + LOST_TABLETS,
            refused(BE[2], "4 tablets may have no other replica"),
        ),
        "no config says where its data is": (
            given.integrated() + given.long_dead(BE[2]) + MISSING_CONFIG,
            refused(BE[2], "beSpec has no usable config"),
        ),
    }
)
def test_before_a_dead_backend_is_restarted(scene, expected):
    assert verdict(scene, GUARD, verdicts.revival(BE[2])) == expected


@cases(
    {
        "all data is on claims": (HIBERNATE, ALLOWED),
        "a backend would lose its tablets, however many replicas they have": (
            HIBERNATE + given.claims_deleted(BE[2]),
            refused(BE[2], "The cluster keeps running", "Give beSpec persistent volumes"),
        ),
        "a backend with no tablets would lose its claim": (
            HIBERNATE + given.claims_deleted(BE[2]) + given.member(BE[2], tablets=0),
            ALLOWED,
        ),
        "an FE would lose its metadata": (
            HIBERNATE + given.claims_deleted(FE[1]),
            refused(FE[1], "Give feSpec persistent volumes"),
        ),
    }
)
def test_before_hibernation(scene, expected):
    assert verdict(scene, GUARD, verdicts.hibernation()) == expected


@cases(
    {
        "a table of one replica is on claims": (given.integrated() + given.table(1), ALLOWED),
        "a table of three replicas is on no volume": (ON_NO_VOLUME, ALLOWED),
        "a table of one replica is on no volume": (ON_NO_VOLUME + given.table(1), NOT_PLANNED),
        "only the last look shows that table": (ON_NO_VOLUME + given.table(1, Freshness.FRESH), NOT_PLANNED),
    }
)
def test_before_an_eviction(scene, expected):
    assert verdicts.eviction_verdict(scene, GUARD, "doris-be") == expected


def test_status_says_why_no_pod_may_be_evicted():
    assert verdicts.eviction_warnings(ON_NO_VOLUME + given.table(1)) == [
        Saying("beSpec", "sales.orders has one replica")
    ]


DRAINED = given.integrated() + given.replacement("doris-be-2:drain") + given.unlisted("doris-be-2")


@cases(
    {
        "every tablet has a good replica": (DRAINED, ALLOWED),
        "somebody dropped it with a last replica": (
            DRAINED + given.answer("tablet_health", health.TabletHealth(unrecoverable=2)),
            refused("doris-be-2", "2 tablets with no good replica may be on it"),
        ),
    }
)
def test_before_the_claims_of_a_backend_that_was_to_drain_are_deleted(scene, expected):
    assert verdict(scene + given.objects_written(), GUARD, verdicts.emptying("doris-be-2")) == expected
