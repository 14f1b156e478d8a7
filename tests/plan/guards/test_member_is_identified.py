from doris_admin_operator.plan.model.holds import Guard
from tests.plan import given
from tests.plan.guards import verdicts
from tests.plan.guards.verdicts import ALLOWED, cases, overridden, refused, verdict, waits
from tests.plan.snapshots import BE, BROKER

GUARD = Guard.MEMBER_IS_IDENTIFIED
SCALE_IN = given.integrated(be=4) + given.backends(3)
OTHER_DOMAIN = f"{BE[3]}.doris-be-internal.sales.svc.example.test"
FEWER_BROKERS = given.integrated(broker=2) + given.spec(brokerSpec={"replicas": 1})


@cases(
    {
        "Doris lists nothing of that name": (SCALE_IN + given.unlisted(BE[3]), ALLOWED),
        "Doris lists a pod of that name in another namespace": (
            SCALE_IN + given.member(BE[3], host=f"{BE[3]}.doris-be-internal.other.svc.cluster.local"),
            ALLOWED,
        ),
        "Doris lists it under another DNS domain": (
            SCALE_IN + given.member(BE[3], host=OTHER_DOMAIN),
            refused(BE[3], OTHER_DOMAIN, "--cluster-domain"),
        ),
        "Doris lists it by its bare name": (
            SCALE_IN + given.member(BE[3], host=BE[3]),
            refused(BE[3], "may be this pod"),
        ),
        "unreadable brokers do not hold a backend": (
            SCALE_IN + given.unlisted(BE[3]) + given.doris(brokers=given.DENIED),
            ALLOWED,
        ),
        "the override stops it with no drain": (
            SCALE_IN + given.member(BE[3], host=OTHER_DOMAIN) + given.override(GUARD, BE[3]),
            overridden(GUARD, BE[3]),
        ),
    }
)
def test_before_the_backends_shrink(scene, expected):
    assert verdict(scene, GUARD, verdicts.resize("doris-be", 3)) == expected


@cases(
    {
        "Doris no longer lists the broker": (FEWER_BROKERS + given.unlisted(BROKER[1]), ALLOWED),
        "the list of brokers timed out": (
            FEWER_BROKERS + given.doris(brokers=given.TIMED_OUT),
            waits(BROKER[1], "brokers cannot be read: it timed out"),
        ),
        "the user may not list brokers": (
            FEWER_BROKERS + given.doris(brokers=given.DENIED),
            refused(BROKER[1], "access is denied"),
        ),
    }
)
def test_before_the_brokers_shrink(scene, expected):
    assert verdict(scene, GUARD, verdicts.resize("doris-broker", 1)) == expected
