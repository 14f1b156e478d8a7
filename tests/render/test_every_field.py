"""Every spec field restarts the pods that it reaches and no others, and the Apache operator's have an effect."""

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
APACHE_FIELDS = Path(__file__).parents[3] / "shared" / "reference" / "apache-operator-fields.tsv"

OUTSIDE_THE_FINGERPRINT = {
    "ephemeral": "The planner compares a pod's volumes with its group's, in `placement.awaits_other_volumes`.",
    "location": "A pool's tag cannot change while it has pods, and only its annotation on them would.",
    "tls.clientSecret": "Only the entry script needs it, so a pod is replaced for it only once it fails to start.",
}
"""The ends of the paths of fields that change a pod and not its fingerprint, each with its reason."""

WITHOUT_EFFECT = {
    ("DorisCluster", "spec.feSpec.configMapInfo.resolveKey"),
    ("DorisCluster", "spec.beSpec.configMapInfo.resolveKey"),
    ("DorisCluster", "spec.cnSpec.configMapInfo.resolveKey"),
    ("DorisCluster", "spec.brokerSpec.configMapInfo.resolveKey"),
    ("DorisDisaggregatedCluster", "spec.feSpec.persistentVolume.mountPaths[]"),
    ("DorisDisaggregatedCluster", "spec.metaService.persistentVolume.mountPaths[]"),
}

Effect = collections.namedtuple("Effect", "spec objects pods fingerprints settings")


def effect(body):
    """What a manifest gives, for groups that get default claims and for adopted ones, which get none."""
    cluster = reading.read_cluster(body)
    objects, pods, fingerprints = [], {}, {}
    for defaults in (), None:
        # The FoundationDB ConfigMap's name stands in for its content.
        rendered = builders.everything(body, defaults=defaults, fdb_endpoint=str(cluster.fdb))
        objects += rendered
        for each in (each for each in rendered if each["kind"] == "StatefulSet"):
            key, template = (each["metadata"]["name"], defaults), each["spec"]["template"]
            fingerprints[key] = [template["metadata"]["annotations"].pop(name, None) for name in fingerprint.KEYS]
            pods[key] = as_a_running_pod_sees_it(template)
    settings = cluster.restart_on_config_change, [group.drains for group in cluster.groups]
    return Effect(cluster.spec, objects, pods, fingerprints, settings)


def as_a_running_pod_sees_it(template):
    """The template without ELECT_NUMBER, which an FE reads only when it first joins."""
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


def changed(edits, what, but_not):
    """The fields whose edit changes one part of an Effect for some group, and leaves the other as it was."""

    def differs(part, old, new, key):
        return getattr(old, part)[key] != getattr(new, part)[key]

    return {
        field
        for field, (old, new) in edits.items()
        for key in old.pods.keys() & new.pods.keys()
        if differs(what, old, new, key) and not differs(but_not, old, new, key)
    }


def test_every_field_of_our_models_is_edited(edits):
    assert len(edits) >= 400
    assert [field for field, (old, new) in edits.items() if old.spec == new.spec] == []


def test_a_field_that_changes_a_pod_changes_its_fingerprint_unless_it_is_listed(edits):
    found = {
        next((end for end in OUTSIDE_THE_FINGERPRINT if path.endswith(f".{end}")), path)
        for _, path in changed(edits, "pods", but_not="fingerprints")
    }
    assert found == OUTSIDE_THE_FINGERPRINT.keys()


def test_a_field_that_leaves_a_pod_as_it_is_leaves_its_fingerprint_too(edits):
    assert changed(edits, "fingerprints", but_not="pods") == set()


@pytest.mark.skipif(not APACHE_FIELDS.exists(), reason="the Apache operator's field list is not beside the checkout")
def test_the_apache_operator_s_fields_are_ours_and_only_the_listed_ones_have_no_effect(edits):
    rows = (tuple(line.split("\t")[:2]) for line in APACHE_FIELDS.read_text().splitlines())
    theirs = {(kind, path) for kind, path in rows if path.startswith("spec.")}
    assert len(theirs) > 300
    assert theirs - edits.keys() == set()
    unchanged = {
        field for field, (old, new) in edits.items() if (old.objects, old.settings) == (new.objects, new.settings)
    }
    assert unchanged & theirs == WITHOUT_EFFECT


def test_the_migration_page_has_the_same_list():
    page = (Path(__file__).parents[2] / "docs" / "migration.md").read_text()
    section = page.partition("## Fields without effect")[2].partition("\n## ")[0]
    assert set(re.findall(r"^\| (\w+) \| `(\S+)` \|", section, re.MULTILINE)) == WITHOUT_EFFECT
