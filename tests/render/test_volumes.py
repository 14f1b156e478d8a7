"""The expected claim names and their order are worked out from the Apache operator's source."""

import pytest

from doris_admin_operator.render import volumes
from tests import apache_objects
from tests.render import builders
from tests.render.builders import BE, FE, decoupled, integrated

TWO_CACHES = 'file_cache_path = [{"path": "/a/file_cache", "total_size": 1}, {"path": "/b/file_cache"}]'


def volume(**fields):
    return {"persistentVolumeClaimSpec": builders.claim_spec(), **fields}


def mounts(parts):
    return {mount["mountPath"]: mount["name"] for mount in builders.container(parts)["volumeMounts"]}


def claims(parts):
    paths = {name: path for path, name in mounts(parts).items()}
    templates = builders.stateful_set(parts)["spec"].get("volumeClaimTemplates", [])
    return [(template["metadata"]["name"], paths[template["metadata"]["name"]]) for template in templates]


def data_volumes(parts):
    return volumes.data_volumes(builders.pod(parts), parts[1].container, parts[2])


@pytest.mark.parametrize(
    ("role", "text", "written", "expected"),
    [
        pytest.param("fe", "", [volume(name="meta")], [("meta", f"{FE}/doris-meta")], id="no path means the data path"),
        pytest.param(
            "fe",
            "meta_dir = ${DORIS_HOME}/m",
            [volume(name="meta"), volume(name="log", mountPath="/log/")],
            [("log", "/log"), ("meta", f"{FE}/m")],
            id="entries with a path come first",
        ),
        pytest.param(
            "be",
            "storage_root_path = /a/my_disk,medium:ssd;/b/my_disk.HDD;/c/",
            [volume(name="d")],
            [("d-my-disk", "/a/my_disk"), ("d-my-disk-hdd", "/b/my_disk.HDD"), ("d-c", "/c")],
            id="each storage path gets a claim",
        ),
        pytest.param(
            "cn", "", [volume(name="x"), volume(name="y")], [("y", f"{BE}/storage")], id="the last template wins"
        ),
        pytest.param(
            "be",
            "",
            [volume(name="x"), volume(name="y", mountPath=f"{BE}/storage")],
            [("y", f"{BE}/storage")],
            id="a written path wins over the template",
        ),
        pytest.param(
            "be",
            "",
            [volume(), volume(mountPath="/logs")],
            [("logs", "/logs"), ("storage", f"{BE}/storage")],
            id="a claim without a name is named for its path",
        ),
    ],
)
def test_the_claims_of_a_doris_cluster(role, text, written, expected):
    assert claims(builders.configured(integrated, role, text, persistentVolumes=written)) == expected


@pytest.mark.parametrize(
    ("role", "text", "fields", "expected"),
    [
        pytest.param(
            "fe",
            "",
            {"persistentVolume": volume()},
            [("fe-log", f"{FE}/log"), ("fe-meta", f"{FE}/doris-meta")],
            id="one template gives fixed names",
        ),
        pytest.param(
            "ms",
            "sys_log_dir = /l",
            {"persistentVolume": volume()},
            [("ms-log", "/l")],
            id="the log path follows the conf",
        ),
        pytest.param(
            "compute",
            TWO_CACHES,
            {"persistentVolume": volume(mountPaths=["/b/file_cache", "/x"], logNotStore=True)},
            [("be-storage0", "/a/file_cache"), ("be-storage1", "/b/file_cache"), ("be-storage2", "/x")],
            id="more paths count on from the caches",
        ),
        pytest.param(
            "compute",
            TWO_CACHES,
            {"persistentVolumes": [volume()]},
            [("log", f"{BE}/log"), ("b-file-cache", "/b/file_cache"), ("file-cache", "/a/file_cache")],
            id="a list gives names from paths, in reverse",
        ),
        pytest.param(
            "fe",
            "",
            {"persistentVolumes": [volume(mountPaths=[f"{FE}/log"]), volume(mountPaths=[f"{FE}/doris-meta"])]},
            [("fe-log", f"{FE}/log"), ("fe-doris-meta", f"{FE}/doris-meta")],
            id="a listed path that is needed anyway gets a longer name",
        ),
        pytest.param(
            "fe",
            "",
            {"persistentVolumes": [volume(mountPaths=["/x"])]},
            [("x", "/x")],
            id="a list without a template claims only its paths",
        ),
        pytest.param(
            "ms",
            "",
            {"persistentVolume": volume(), "persistentVolumes": [volume(mountPaths=["/x"])]},
            [("ms-log", "/opt/apache-doris/ms/log")],
            id="the older field hides the list",
        ),
    ],
)
def test_the_claims_of_a_disaggregated_cluster(role, text, fields, expected):
    assert claims(builders.configured(decoupled, role, text, **fields)) == expected


def test_each_listed_path_gets_its_own_entry_s_size():
    written = [volume(), {"mountPaths": [f"{BE}/log"], "persistentVolumeClaimSpec": builders.claim_spec("1Gi")}]
    spec = builders.stateful_set(builders.read(decoupled(group={"persistentVolumes": written}), "compute"))["spec"]
    sizes = {t["metadata"]["name"]: t["spec"]["resources"]["requests"]["storage"] for t in spec["volumeClaimTemplates"]}
    assert sizes == {"be-log": "1Gi", "file-cache": "10Gi"}


@pytest.mark.parametrize(
    ("kind", "role", "text", "fields", "expected"),
    [
        pytest.param(integrated, "fe", "meta_dir = /m", {}, ["fe-meta"], id="a moved path"),
        pytest.param(integrated, "be", "storage_root_path = /a;/b", {}, ["be-storage", "be-storage1"], id="two paths"),
        pytest.param(
            integrated,
            "be",
            "",
            {"persistentVolumes": [volume(name="be-storage", mountPath="/log")]},
            ["be-storage-2"],
            id="a claim elsewhere that has the usual name",
        ),
        pytest.param(
            integrated,
            "be",
            "storage_root_path = /data2",
            {"persistentVolumes": [volume(name="d", mountPath="/data")]},
            ["be-storage"],
            id="a claim whose path only begins the same",
        ),
        pytest.param(
            decoupled,
            "fe",
            "",
            {"persistentVolumes": [volume(mountPaths=["/x"])]},
            ["fe-meta"],
            id="a list that misses it",
        ),
    ],
)
def test_data_that_no_claim_holds_is_on_an_empty_dir(kind, role, text, fields, expected):
    assert data_volumes(builders.configured(kind, role, text, **fields)) == tuple(
        {"name": name, "emptyDir": {}} for name in expected
    )


def test_no_empty_dir_hides_data_below_a_claim():
    parts = builders.configured(
        integrated, "be", "storage_root_path = /data/a;/data/b", persistentVolumes=[volume(name="d", mountPath="/data")]
    )
    assert data_volumes(parts) == ({"name": "d"}, {"name": "d"})


@pytest.mark.parametrize(
    ("kind", "role", "text", "path"),
    [
        (decoupled, "compute", "", f"{BE}/storage"),
        (decoupled, "compute", "storage_root_path = /s,medium:ssd", "/s"),
        (integrated, "be", "group_commit_wal_path = /wal", "/wal"),
    ],
)
def test_unflushed_loads_are_on_a_mount_too(kind, role, text, path):
    assert mounts(builders.configured(kind, role, text))[path] == "be-wal"


def test_a_shared_claim_replaces_a_volume_at_its_path_for_its_components_only():
    shared = {"persistentVolumeClaimName": "nfs", "mountPath": "$DORIS_HOME/storage/", "supportComponents": ["be"]}
    own = {"persistentVolumes": [volume(name="data")]}
    body = integrated(be=own, cn=own, sharedPersistentVolumeClaims=[shared])
    assert claims(builders.read(body, "be")) == []
    assert data_volumes(builders.read(body, "be")) == ({"name": "nfs", "persistentVolumeClaim": {"claimName": "nfs"}},)
    assert data_volumes(builders.read(body, "cn")) == ({"name": "data"},)


def test_volume_names_are_valid_and_distinct_whatever_their_sources_are_called():
    config_maps = [
        {"configMapName": name, "mountPath": path}
        for name, path in [("be.v2", "/a"), ("be.v2", "/b"), ("podinfo", "/c"), ("x" * 70, "/d")]
    ]
    fields = {"configMapInfo": {"configMaps": config_maps}, "secrets": [{"secretName": "be.v2", "mountPath": "/e"}]}
    parts = builders.read(integrated(be=fields), "be")
    found = mounts(parts)
    assert [found[f"/{letter}"] for letter in "abcde"] == ["be-v2", "be-v2", "podinfo-2", "x" * 63, "be-v2-2"]
    assert sorted(entry["name"] for entry in builders.pod(parts)["volumes"]) == sorted(set(found.values()))


@pytest.mark.parametrize(
    ("with_volumes", "text", "expected"),
    [
        pytest.param(True, "", {"name": "data", "persistentVolumeClaim": {"claimName": "data"}}, id="on a claim"),
        pytest.param(False, "", {"name": "be-storage", "emptyDir": {}}, id="on an emptyDir"),
        pytest.param(False, "storage_root_path = /moved", None, id="in the container"),
    ],
)
def test_the_data_of_the_apache_operator_s_pods_is_found(with_volumes, text, expected):
    body = apache_objects.doris_cluster(volumes=with_volumes)
    body["metadata"]["uid"] = "uid"
    pod_spec = apache_objects.objects(body)[-1]["spec"]["template"]["spec"]
    assert volumes.data_volumes(pod_spec, "be", builders.configured(integrated, "be", text)[2]) == (expected,)


def test_the_innermost_mount_of_the_named_container_holds_the_data():
    def container(name, **paths):
        return {"name": name, "volumeMounts": [{"name": key, "mountPath": path} for key, path in paths.items()]}

    pod_spec = {
        "containers": [container("sidecar", other=f"{BE}/storage"), container("be", inner=f"{BE}/", outer="/opt")]
    }
    assert volumes.data_volumes(pod_spec, "be", builders.read(integrated(), "be")[2]) == ({"name": "inner"},)
