from doris_admin_operator.doris import members
from doris_admin_operator.plan.model import snapshot
from doris_admin_operator.plan.model.holds import Guard
from tests.plan import given, snapshots
from tests.plan.guards import verdicts
from tests.plan.guards.verdicts import ALLOWED, cases, overridden, refused, verdict
from tests.plan.snapshots import BE, FE

GUARD = Guard.ONE_CLUSTER
ROLL = given.integrated() + given.out_of_date(BE[2])
ANOTHER_ID = given.every_member(members.Frontend, cluster_id="2002")
FE_2_STRAYS = given.doris(witnesses=[snapshot.Witness(FE[2], "2002", is_master=True)])
EMPTY_FOUNDER = given.integrated(fe=1) + given.outage(snapshot.Cause.NO_FRONTEND) + given.waits_for_a_master(FE[0])


@cases(
    {
        "Doris has the id that we remember": (ROLL, ALLOWED),
        "the master has another id": (ROLL + ANOTHER_ID, refused("2002", "ClusterId 2002, but this cluster is 1001")),
        "the override accepts the new cluster": (ROLL + ANOTHER_ID + given.override(GUARD, "2002"), ALLOWED),
        "one FE has another id": (ROLL + FE_2_STRAYS, refused(FE[2], "a cluster of its own beside 1001")),
        "a second FE calls itself master": (
            ROLL + given.doris(witnesses=[snapshot.Witness(FE[1], snapshots.CLUSTER_ID, is_master=True)]),
            refused(FE[1], "a cluster of its own"),
        ),
    }
)
def test_before_any_change(scene, expected):
    assert verdict(scene, GUARD, verdicts.restart(BE[2])) == expected


def test_only_the_override_makes_the_new_id_the_remembered_one():
    held = snapshots.plan(given.integrated() + ANOTHER_ID)
    accepted = snapshots.plan(given.integrated() + ANOTHER_ID + given.override(GUARD, "2002"))
    assert held.memory is None
    assert accepted.memory.cluster_id == "2002"


@cases(
    {
        "it is kept for a person to look at": (
            given.integrated() + FE_2_STRAYS,
            refused(FE[2], "Save what was written to it"),
        ),
        "the override drops it so that it joins again": (
            given.integrated() + FE_2_STRAYS + given.override(GUARD, FE[2]),
            overridden(GUARD, FE[2]),
        ),
    }
)
def test_before_a_stray_frontend_is_emptied(scene, expected):
    assert verdict(scene, GUARD, verdicts.drop(FE[2])) == expected


@cases(
    {
        "no kept claim has held a cluster": (
            EMPTY_FOUNDER + given.remembered(cluster_id=None, may_be_founded=False) + given.objects_written(),
            ALLOWED,
        ),
        "there has been a cluster": (
            EMPTY_FOUNDER + given.objects_written(),
            refused(FE[0], "has an empty volume", "starts no second cluster"),
        ),
        "the override starts a new cluster": (
            EMPTY_FOUNDER + given.override(GUARD, FE[0]) + given.objects_written(),
            overridden(GUARD, FE[0]),
        ),
    }
)
def test_before_an_empty_frontend_founds_a_cluster(scene, expected):
    assert verdict(scene, GUARD, verdicts.replacement(FE[0])) == expected
