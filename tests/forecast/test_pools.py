"""Plans of pools, placement and storage moves, beside what the operator then does to the simulated Doris."""

import pytest

from doris_admin_operator.cli.plugin.verbs.plan import planning, printing
from doris_admin_operator.forecast.findings import Verdict
from tests.cli.plugin import rigs
from tests.e2e import harness_manifests as manifests
from tests.proof import clusters
from tests.proof.clusters import GIB, ZONES
from tests.proof.rig import Rig
from tests.proof.test_placement import SMALL, TO_ZONES, add_user, on_default, placed

LARGE = {"name": "a2", "replicas": 2, "zone": "zone-a", "requests": {"cpu": 16}}


def zoned(per_zone=2):
    return placed(bePools=manifests.pools(per_zone))


def awkward():
    tables = (SMALL, SMALL | {"table": "one", "replicas": 1}, SMALL | {"table": "co", "colocate_group": "g"})
    rig = on_default(tables=tables)
    add_user(rig, "tagged", "default")
    return rig


def retagged():
    rig = zoned(1)
    rig.sql(f'ALTER SYSTEM MODIFY BACKEND "{clusters.address(rig, "doris-be-a-0")}" SET ("tag.location" = "default")')
    return rig


def with_class(**shape):
    rig = on_default(**shape)
    clusters.offer_class(rig, "fast")
    return rig


def patch(**spec):
    return lambda rig: rig.patch(spec)


EDITS = {
    "adding a pool": (on_default, patch(bePools=[{"name": "etl", "location": "etl"}])),
    "swapping a pool": (zoned, patch(bePools=[LARGE, *manifests.pools(zones="bc")])),
    "removing a pool": (lambda: on_default(bePools=[{"name": "etl", "location": "etl"}]), patch(bePools=None)),
    "a backend under another tag": (retagged, patch()),
    "a roll by zone": (lambda: zoned(3), lambda rig: rig.edit("be", requests={"cpu": 8})),
    "a storage class, with a spare": (
        with_class,
        lambda rig: rig.edit(
            "be", persistentVolumes=manifests.volumes("storage", manifests.STORAGE_DIR, "100Gi", "fast")
        ),
    ),
    "smaller claims for the FEs": (
        lambda: with_class(fe=3),
        lambda rig: rig.edit("fe", persistentVolumes=manifests.volumes("meta", manifests.META_DIR, "50Gi")),
    ),
    "from default to three zones": (awkward, patch(**TO_ZONES)),
    "removing the placement": (zoned, patch(replicaPlacement=None)),
}


@pytest.mark.parametrize("name", EDITS)
def test_the_plan_has_the_statements_and_the_restarts_that_follow(name):
    start, edit = EDITS[name]
    rig = start()
    found = rigs.forecast(rig, edit)
    rig.tap.writes.clear()
    edit(rig)
    rig.run(10)
    rig.settle()
    assert (found.verdict, found.message) == (Verdict.COMPLETES, "")
    # A handover is shown like a statement, as a comment.
    assert sorted(each for each in found.statements if not each.startswith("--")) == sorted(rig.statements())
    assert sorted(found.restarts) == sorted(rig.restarts())


def printed(found):
    plan = planning.ClusterPlan("DorisCluster", "ns", "doris", False, found.restarts, found)
    return "\n".join(printing.lines(planning.Result(True, (), [plan])))


def test_a_placement_shows_its_bytes_and_the_tables_that_had_their_own():
    rig = on_default(tables=({}, {"table": "scratch", "replicas": 1, "buckets": 2}))
    found = rigs.forecast(rig, patch(**TO_ZONES))
    users = {each.table: (each.data_bytes, each.overrides_own) for each in found.tables if "sales" in each.table}
    assert users == {"sales.orders": (18 * GIB, False), "sales.scratch": (6 * GIB, True)}
    assert {each.location: round(each.after.used_bytes / GIB) for each in found.disks} == {
        "default": 0
    } | dict.fromkeys(ZONES, 8)
    overridden = printed(found).partition("Tables whose own allocation would be overridden")[2].split("\n\n")[0]
    assert overridden.split("\n")[2:] == ["  sales.scratch   6.0 GiB   tag.location.default: 1"]
    assert "24.1 GiB to move" in printed(found)


def test_a_placement_that_does_not_fit_is_held():
    small = manifests.pools(1, persistentVolumes=manifests.volumes("storage", manifests.STORAGE_DIR, "5Gi"))
    found = rigs.forecast(on_default(tables=({},)), patch(**TO_ZONES | {"bePools": small}))
    assert (found.verdict, found.holds[0].guard, found.tables) == (Verdict.HELD, "placement_fits", [])


def test_very_many_tables_are_all_counted_though_not_all_listed():
    rig = on_default()
    for number in range(120):
        rig.seed(f"t{number}", buckets=1, tablet_bytes=2**20)
    found = rigs.forecast(rig, patch(**TO_ZONES))
    assert (found.verdict, len(found.tables)) == (Verdict.COMPLETES, 124)
    assert len(found.statements) < 80


def test_a_new_cluster_in_three_zones_completes():
    manifest = manifests.doris_cluster(be=0, bePools=manifests.pools(1), replicaPlacement=ZONES)
    assert rigs.forecast(Rig(), lambda rig: rig.apply(manifest)).verdict == Verdict.COMPLETES


def test_no_backend_is_forecast_to_drain_more_tablets_than_there_are():
    start, edit = EDITS["a storage class, with a spare"]
    rig = start()
    assert [move.tablets for move in rigs.forecast(rig, edit).moves] == [len(rig.doris.catalog.tablets)] * 4


def test_a_misspelt_class_is_held():
    misspelt = manifests.volumes("storage", manifests.STORAGE_DIR, "100Gi", "fsat")
    found = rigs.forecast(on_default(), lambda rig: rig.edit("be", persistentVolumes=misspelt))
    assert (found.verdict, found.holds[0].guard) == (Verdict.HELD, "new_claims_fit")


def test_a_deleted_cluster_is_planned_with_a_pool_swapped():
    rig = zoned()
    rig.delete(rig.key.kind, "doris")
    rig.run(300)
    swapped = manifests.doris_cluster(be=0, bePools=[LARGE, *manifests.pools(zones="bc")], replicaPlacement=ZONES)
    found = rigs.forecast(rig, lambda copy: copy.apply(swapped))
    assert any("DECOMMISSION" in each and "doris-be-a-0" in each for each in found.statements)
