"""Which paths get a default claim, and what it is called."""

import pytest

from doris_admin_operator.render import default_volumes, fingerprint, statefulset
from tests.render import builders
from tests.render.builders import BE, FE, decoupled, integrated


def volume(size="10Gi", **fields):
    return {"persistentVolumeClaimSpec": builders.claim_spec(size), **fields}


def rendered(parts, existing=()):
    return statefulset.statefulset(*parts, statefulset.Facts(3), existing)["spec"]


def claims(parts, existing=()):
    """The name and size of each claim template, by mount path."""
    spec = rendered(parts, existing)
    templates = spec.get("volumeClaimTemplates", ())
    sizes = {each["metadata"]["name"]: each["spec"]["resources"]["requests"]["storage"] for each in templates}
    assert len(sizes) == len(templates)
    mounts = spec["template"]["spec"]["containers"][0]["volumeMounts"]
    return {mount["mountPath"]: (mount["name"], sizes[mount["name"]]) for mount in mounts if mount["name"] in sizes}


CASES = {
    "metadata": (integrated, "fe", "", {f"{FE}/doris-meta": ("default-doris-meta", "20Gi")}),
    "two disks of one name, and a log of loads": (
        integrated,
        "be",
        "storage_root_path = /a/data,medium:ssd;/b/data\ngroup_commit_wal_path = /wal",
        {"/a/data": ("default-data", "100Gi"), "/b/data": ("default-data-2", "100Gi"), "/wal": ("default-wal", "50Gi")},
    ),
    "a log of loads within the storage": (
        integrated,
        "be",
        "storage_root_path = /data\ngroup_commit_wal_path = /data/wal",
        {"/data": ("default-data", "100Gi")},
    ),
    "a CN that only computes": (
        integrated,
        "cn",
        "be_node_role = computation",
        {f"{BE}/storage": ("default-storage", "50Gi")},
    ),
    "a broker": (integrated, "broker", "", {}),
    "a MetaService": (decoupled, "ms", "", {}),
    "a decoupled FE": (decoupled, "fe", "", {f"{FE}/doris-meta": ("fe-doris-meta", "20Gi")}),
    "a compute group's loads, but not its cache": (decoupled, "compute", "", {f"{BE}/storage": ("storage", "50Gi")}),
}


@pytest.mark.parametrize("case", CASES)
def test_each_path_that_must_outlive_its_pod_gets_a_claim(case):
    kind, role, text, expected = CASES[case]
    assert claims(builders.configured(kind, role, text)) == expected
    assert claims(builders.configured(kind, role, text, ephemeral=True)) == {}
    assert claims(builders.configured(kind, role, text), existing=None) == {}


def test_a_volume_above_the_path_or_a_shared_claim_covers_it():
    above = integrated(be={"persistentVolumes": [volume(name="home", mountPath=BE)]})
    assert claims(builders.read(above, "be")) == {BE: ("home", "10Gi")}
    shared = integrated(sharedPersistentVolumeClaims=[{"persistentVolumeClaimName": "nfs", "mountPath": BE}])
    assert claims(builders.read(shared, "be")) == {}


def test_a_new_volume_does_not_get_the_name_of_a_default_claim_at_another_path():
    existing = [default_volumes.Existing("storage", f"{BE}/storage", builders.claim_spec("70Gi"))]
    parts = builders.read(decoupled(group={"persistentVolumes": [volume(mountPaths=["/x/storage"])]}), "compute")
    assert claims(parts, existing) == {f"{BE}/storage": ("storage", "70Gi"), "/x/storage": ("storage-2", "10Gi")}


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ({}, {"persistentVolumes": [volume("50Gi", mountPaths=[f"{BE}/storage"])]}),
        (
            {"persistentVolumes": [volume()]},
            {"persistentVolumes": [volume(), volume("50Gi", mountPaths=[f"{BE}/storage"])]},
        ),
        (
            {"persistentVolume": volume("50Gi")},
            {"persistentVolume": volume("50Gi", mountPaths=[f"{BE}/storage"])},
        ),
    ],
    ids=["no volume", "a list", "the older form"],
)
def test_a_spec_can_spell_out_a_compute_group_s_defaults_for_the_apache_operator(before, after):
    with_defaults = rendered(builders.read(decoupled(group=before), "compute"))
    spelt_out = rendered(builders.read(decoupled(group=after), "compute"), existing=None)
    assert with_defaults["volumeClaimTemplates"] == spelt_out["volumeClaimTemplates"]


def test_neither_defaults_nor_ephemeral_change_the_fingerprint():
    plain, ephemeral = (builders.read(integrated(be=fields), "be") for fields in ({}, {"ephemeral": True}))
    specs = rendered(plain), rendered(plain, existing=None), rendered(ephemeral)
    assert len({fingerprint.from_annotations(spec["template"]["metadata"]["annotations"]) for spec in specs}) == 1


@pytest.mark.parametrize("own", [{}, {"limits": {"cpu": "1"}}], ids=["with none of its own", "with its own"])
def test_init_containers_take_resources_so_that_a_quota_admits_the_pod(own):
    amounts = {"requests": {"cpu": "2"}, "limits": {"cpu": "4", "memory": "8Gi"}}
    body = integrated(be=amounts | {"systemInitialization": {"command": ["/bin/true"], **own}})
    found = {each["name"]: each["resources"] for each in builders.pod(builders.read(body, "be"))["initContainers"]}
    assert found == {"default-init": amounts, "init": own or amounts}
