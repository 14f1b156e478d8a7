import base64
import errno
import json
import tarfile

import pytest

from doris_admin_operator.api import kinds
from doris_admin_operator.cli.plugin import failure
from doris_admin_operator.cli.plugin.access import dry_run
from doris_admin_operator.cli.plugin.verbs.report import bundling
from tests.cli.plugin import rigs
from tests.e2e import harness_manifests as manifests

SECRETS = {
    "login": "Tr0ub4dor-login",
    "variable": "any-variable-value",
    "conf": "conf secret, with spaces",
    "option": "jvm-option-value",
    "xml": "hadoop-xml-value",
    "url": "url-user-info",
    "applied": "last-applied-value",
}


class WithOperator:
    def __init__(self, kube):
        self._kube, self.get = kube, kube.get

    def select(self, kind, namespace, selector):
        if (kind, namespace) == (kinds.POD, ""):
            return [{"metadata": {"name": "operator"}, "spec": {"containers": [{"name": "main", "image": "ours:1"}]}}]
        return self._kube.select(kind, namespace, selector)


def test_a_report_has_the_facts_and_no_secret():
    files = {
        "be.conf": f"sys_log_level = INFO\nauth_token = {SECRETS['conf']}\n"
        f'JAVA_OPTS="-Xmx1g -Dssl.keyStorePassword={SECRETS["option"]}"\nproxy = http://me:{SECRETS["url"]}@proxy\n',
        "hdfs-site.xml": f"<value>{SECRETS['xml']}</value>",
    }
    be = {
        "replicas": 4,
        "configMapInfo": {"configMapName": "be-conf", "resolveKey": "be.conf"},
        "envVars": [{"name": "INNOCENT", "value": SECRETS["variable"]}],
    }
    login = {"name": "root", "password": SECRETS["login"]}
    rig = rigs.integrated(manifests.config_map("be-conf", files), fe=1, be=be, adminUser=login)
    rig.annotate(dry_run.LAST_APPLIED, SECRETS["applied"])
    rig.scale("be", 3)
    rig.until(rig.statements)
    ours = {"namespace": rig.key.namespace, "cluster": "doris", "message": f"tried {SECRETS['login']}"}
    log = "\n".join(map(json.dumps, [ours, ours | {"cluster": "other", "message": "another tenant"}]))

    vantage = rigs.vantage(rig, WithOperator(rig.kube))
    found, failures = bundling.contents(vantage, lambda *_: log, rig.body(), rig.world.now, pod_logs=True)

    everything = "\n".join(found.values())
    assert [name for name, secret in SECRETS.items() if secret in everything] == []
    assert base64.b64encode(SECRETS["login"].encode()).decode() not in everything
    assert failures == []
    assert "DECOMMISSION BACKEND" in found["audit/records.jsonl"]
    assert "sys_log_level = INFO" in found["objects/ConfigMap.yaml"]
    assert "doris-be-3" in found["status.yaml"]
    assert "tried ***" in found["logs/operator.log"]
    assert "another tenant" not in found["logs/operator.log"]


def test_a_full_disk_leaves_no_half_archive_and_takes_no_earlier_one(tmp_path, monkeypatch):
    def no_room(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    earlier = tmp_path / "earlier.tar.gz"
    bundling.write(earlier, {"a": "b"}, 0)
    monkeypatch.setattr(tarfile.TarFile, "addfile", no_room)
    for path, cause in (tmp_path / "new.tar.gz", "No space"), (earlier, "File exists"):
        with pytest.raises(failure.Failure, match=cause):
            bundling.write(path, {"a": "b"}, 0)
    assert list(tmp_path.iterdir()) == [earlier]
    with tarfile.open(earlier) as archive:
        assert archive.extractfile("earlier/a").read() == b"b"
