"""Every spec field of the Apache operator's two kinds has an effect, and restarts pods only if it reaches them."""

import collections
import functools
import json
import re
from pathlib import Path

import pytest

from doris_admin_operator.api import reading
from doris_admin_operator.render import fingerprint
from tests.render import builders, field_changes

FIELDS = field_changes.spec_fields()
pytestmark = pytest.mark.skipif(
    not FIELDS, reason="the list of the Apache operator's fields is not beside the checkout"
)

WITHOUT_EFFECT = {
    ("DorisCluster", "spec.feSpec.configMapInfo.resolveKey"),
    ("DorisCluster", "spec.beSpec.configMapInfo.resolveKey"),
    ("DorisCluster", "spec.cnSpec.configMapInfo.resolveKey"),
    ("DorisCluster", "spec.brokerSpec.configMapInfo.resolveKey"),
    ("DorisDisaggregatedCluster", "spec.feSpec.persistentVolume.mountPaths[]"),
    ("DorisDisaggregatedCluster", "spec.metaService.persistentVolume.mountPaths[]"),
}

Effect = collections.namedtuple("Effect", "objects fingerprints settings")


def effect(body):
    """What the planner gets from a manifest: objects without their fingerprints, the fingerprints, and settings."""
    cluster = reading.read_cluster(body)
    # The FoundationDB ConfigMap's name stands in for its content.
    objects = builders.everything(body, fdb_endpoint=str(cluster.fdb))
    fingerprints = {}
    for name, template in templates(objects).items():
        annotations = template["metadata"]["annotations"]
        fingerprints[name] = [annotations.pop(key, None) for key in fingerprint.KEYS]
    return Effect(objects, fingerprints, (cluster.restart_on_config_change, [group.drains for group in cluster.groups]))


def templates(objects):
    return {body["metadata"]["name"]: body["spec"]["template"] for body in objects if body["kind"] == "StatefulSet"}


def as_a_running_pod_sees_it(template):
    """An FE reads ELECT_NUMBER only when it first joins."""
    (container,) = template["spec"]["containers"]
    env = [variable for variable in container["env"] if variable["name"] != "ELECT_NUMBER"]
    return template["metadata"], {**template["spec"], "containers": [{**container, "env": env}]}


@pytest.fixture(scope="module")
def edits():
    """For each field, the effect before and after an edit of it."""
    cached = functools.cache(lambda text: effect(json.loads(text)))
    return {
        field[:2]: [cached(json.dumps(body)) for body in field_changes.before_and_after(*field)] for field in FIELDS
    }


def test_only_the_listed_fields_have_no_effect(edits):
    assert len(edits) > 300
    unchanged = {
        field for field, (old, new) in edits.items() if (old.objects, old.settings) == (new.objects, new.settings)
    }
    assert unchanged == WITHOUT_EFFECT


def test_the_migration_page_has_the_same_list():
    page = (Path(__file__).parents[2] / "docs" / "migration.md").read_text()
    section = page.partition("## Fields without effect")[2].partition("\n## ")[0]
    assert set(re.findall(r"^\| (\w+) \| `(\S+)` \|", section, re.MULTILINE)) == WITHOUT_EFFECT


def test_a_fingerprint_changes_exactly_when_its_pod_does(edits):
    mismatches = []
    for field, (old, new) in edits.items():
        before, after = templates(old.objects), templates(new.objects)
        for name in before.keys() & after.keys():
            pod_changed = as_a_running_pod_sees_it(before[name]) != as_a_running_pod_sees_it(after[name])
            if pod_changed != (old.fingerprints[name] != new.fingerprints[name]):
                mismatches.append((*field, name))
    assert mismatches == []
