"""Runs the rendered init container's command under bash, on directories laid out as a backend leaves them."""

import os
import subprocess

import pytest

from doris_admin_operator.api import reading
from doris_admin_operator.api.cluster import conf
from doris_admin_operator.api.cluster.groups import Role
from doris_admin_operator.render import statefulset, wal_check
from tests.e2e import harness_manifests as manifests

HELD, STARTS = 143, 0


def check(root, pod="doris-be-1", setting="storage_root_path = {root}/a;{root}/b,medium:SSD"):
    manifest = manifests.doris_cluster(be={"configMapInfo": {"configMapName": "conf"}})
    manifest["metadata"] |= {"namespace": "test", "uid": "1"}
    cluster = reading.read_cluster(manifest)
    group = cluster.group(Role.BE)
    files = {"conf": manifests.config_map("conf", {"be.conf": setting.format(root=root)})}
    facts = statefulset.Facts(replicas=3, pods_to_check=("doris-be-1", "doris-be-10"))
    body = statefulset.statefulset(cluster, group, conf.read_conf(group, files), facts)
    container = body["spec"]["template"]["spec"]["initContainers"][-1]
    assert container["name"] == wal_check.NAME
    # The first pause stops the container, as the kubelet would.
    (root / "sleep").write_text("#!/bin/bash\nkill -TERM $PPID\n")
    (root / "sleep").chmod(0o755)
    command = [word.replace("$$", "$") for word in container["command"]]
    environment = {"POD_NAME": pod, "PATH": f"{root}:{os.environ['PATH']}"}
    return subprocess.run(command, env=environment, capture_output=True, timeout=60, check=False).returncode


def lay_out(root, *paths):
    for path in paths:
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        (root / path).mkdir() if path.endswith("/") else (root / path).write_text("rows")


USED = ("a/wal/tmp/", "a/wal/10/20/", "a/data/0/1/2/segment.dat", "b/wal/tmp/")


@pytest.mark.parametrize(
    ("paths", "outcome"),
    [
        (USED, HELD),
        ((*USED, "b/wal/tmp/10_20_given_up"), HELD),
        ((*USED, "b/wal/10/20/1_1001_7_group_commit_a"), STARTS),
        (("a/lost+found/", "b/"), STARTS),
    ],
    ids=["flushed", "what Doris gave up on", "a load on the second disk", "new volumes"],
)
def test_only_a_used_volume_with_an_empty_log_holds_the_pod(tmp_path, paths, outcome):
    lay_out(tmp_path, *paths)
    assert check(tmp_path) == outcome


@pytest.mark.parametrize("pod", ["doris-be-0", "doris-be-11"])
def test_other_pods_start(tmp_path, pod):
    lay_out(tmp_path, *USED)
    assert check(tmp_path, pod) == STARTS


def test_a_log_in_a_directory_of_its_own_is_looked_at(tmp_path):
    lay_out(tmp_path, "log/tmp/")
    assert check(tmp_path, setting="group_commit_wal_path = {root}/log") == HELD
    lay_out(tmp_path, "log/10/20/1_1001_7_group_commit_a")
    assert check(tmp_path, setting="group_commit_wal_path = {root}/log") == STARTS
