"""What a pool inherits, and the pools, tags and placements that are refused."""

import pytest

from doris_admin_operator.api import names, reading, validation
from tests.api.samples import dcr, volume

ZONES = [{"name": name, "replicas": 2, "zone": f"eu-west-1{name}"} for name in "abc"]
PLACEMENT = {"eu_west_1a": 1, "eu_west_1b": 1, "eu_west_1c": 1}


def pool(**fields):
    return dcr(bePools=[{"name": "a", **fields}])


def test_three_zones_are_valid_and_give_their_tags():
    body = dcr(beSpec={"replicas": 0}, bePools=ZONES, replicaPlacement=PLACEMENT)
    assert validation.validate(body) == []
    groups = reading.read_cluster(body).groups[2:]
    assert [(each.statefulset, each.location) for each in groups] == [(f"a-be-{z}", f"eu_west_1{z}") for z in "abc"]


def test_a_pool_merges_maps_replaces_lists_and_inherits_neither_replicas_nor_the_service():
    common = {
        "requests": {"cpu": 8, "memory": "32Gi"},
        "tolerations": [{"key": "doris"}],
        "configMapInfo": {"configMapName": "conf"},
        "service": {"type": "NodePort"},
        "enableWorkloadGroup": True,
    }
    own = {
        "name": "a",
        "requests": {"cpu": 16},
        "persistentVolumes": [volume("1Ti")],
        "configMapInfo": {"configMaps": [{"configMapName": "more", "mountPath": "/more"}]},
        "enableWorkloadGroup": False,
    }
    group = reading.read_cluster(dcr(beSpec=common, bePools=[own])).groups[-1]
    assert (group.replicas, group.image, group.spec.service) == (1, "apache/doris:be-3.0.8", None)
    assert (group.spec.requests, group.spec.tolerations) == ({"cpu": 16, "memory": "32Gi"}, ({"key": "doris"},))
    assert [mount.name for mount in group.config_maps] == ["conf", "more"]
    assert (len(group.spec.persistent_volumes), group.spec.enable_workload_group) == (1, False)


REFUSED = {
    "a zone that begins with a digit": (pool(zone="1"), "spec.bePools[0].zone", "set location"),
    "a zone with a dot": (pool(zone="eu.west"), "spec.bePools[0].zone", "Doris refuses"),
    "a zone that is too long for a tag": (pool(zone="z" * 34), "spec.bePools[0].zone", "up to 32"),
    "two zones with one tag": (
        dcr(bePools=[{"name": "a", "zone": "eu-1"}, {"name": "b", "zone": "eu_1"}]),
        "spec.bePools[1].zone",
        "both give the tag eu_1",
    ),
    "a selector for another zone": (
        pool(zone="a", nodeSelector={names.NODE_ZONE_LABEL: "b"}),
        "spec.bePools[0].zone",
        "no node fits",
    ),
    "the name of another cluster's FEs": (dcr(bePools=[{"name": "x-fe"}]), "spec.bePools[0].name", "is taken"),
    "the name of a Service": (dcr(bePools=[{"name": "internal"}]), "spec.bePools[0].name", "which beSpec has"),
    "no image to inherit": (dcr(beSpec=None, bePools=[{"name": "a"}]), "spec.bePools[0].image", "beSpec"),
    "a placement by a zone's name": (
        dcr(bePools=ZONES, replicaPlacement={"eu-west-1a": 1}),
        "spec.replicaPlacement.eu-west-1a",
        "write eu_west_1a",
    ),
    "a placement with no backends": (dcr(replicaPlacement={"z": 1}), "spec.replicaPlacement.z", "has no backends"),
    "a misspelt tag": (
        dcr(bePools=ZONES[:1], replicaPlacement={"eu_wset_1a": 1}),
        "spec.replicaPlacement.eu_wset_1a",
        "did you mean eu_west_1a?",
    ),
    "more replicas than backends": (
        dcr(bePools=ZONES, replicaPlacement={"eu_west_1a": 3}),
        "spec.replicaPlacement.eu_west_1a",
        "the spec has 2",
    ),
    "no replica on a tag": (dcr(replicaPlacement={"default": 0}), "spec.replicaPlacement.default", "at least 1"),
    "a placement for somebody else's Doris": (
        dcr(feSpec=None, beSpec={"feAddress": {"ServiceName": "fe"}}, replicaPlacement={"default": 3}),
        "spec.replicaPlacement",
        "runs the FEs",
    ),
}


@pytest.mark.parametrize(("body", "field", "words"), REFUSED.values(), ids=REFUSED)
def test_it_is_refused_by_name(body, field, words):
    (problem,) = (each for each in validation.validate(body) if not each.warning)
    assert problem.field == field
    assert words in problem.message


def test_a_tenant_may_span_zones_and_a_location_stands_in_for_a_zone_that_gives_no_tag():
    pools = [{"name": name, "zone": zone, "location": "tenant"} for name, zone in (("a", "1"), ("b", "2"))]
    assert validation.validate(dcr(bePools=pools)) == []


def test_a_fault_of_be_spec_is_not_repeated_for_each_pool():
    found = validation.validate(dcr(beSpec={"requests": {"cpu": 2}, "limits": {"cpu": 1}}, bePools=ZONES))
    assert [problem.field for problem in found] == ["spec.beSpec.requests.cpu"]


@pytest.mark.parametrize(
    ("old", "new", "refused"),
    [
        ({"zone": "a"}, {"zone": "b"}, ["zone"]),
        ({"zone": "a", "location": "t"}, {"zone": "b", "location": "t"}, ["zone"]),
        ({"location": "t"}, {"location": "u"}, ["location"]),
        ({}, {"zone": "a"}, ["zone"]),
        ({"zone": "a"}, {"location": "a"}, []),
        ({"zone": "a", "replicas": 0}, {"zone": "b"}, []),
    ],
)
def test_a_pool_with_backends_keeps_its_zone_and_its_tag(old, new, refused):
    assert [problem.path[-1] for problem in validation.validate(pool(**new), pool(**old))] == refused


def test_an_edit_that_moves_the_members_says_so():
    (warning,) = validation.validate(dcr(beSpec={"persistentVolumes": [volume("5Gi")]}), dcr())
    assert warning.warning
    assert "shrinks from 10Gi to 5Gi, so the members move" in warning.message
