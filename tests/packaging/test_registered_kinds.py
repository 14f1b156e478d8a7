"""The chart is written by hand. Its roles and webhooks must say what the registry says."""

import pytest

from doris_admin_operator.api import registry
from doris_admin_operator.api.checks.resource import Relation
from tests.packaging import helm
from tests.packaging.grants import NEEDED

GROUPS = {kind.group for kind in registry.our_kinds()}
READ = {"get", "list", "watch"}


def role(objects, kind, name):
    (found,) = (body for body in helm.every(objects, kind) if body["metadata"]["name"] == name)
    return found


def grants(body):
    """The verbs that a role allows in our API groups, by group and resource."""
    found = {}
    for rule in body["rules"]:
        for group in GROUPS.intersection(rule["apiGroups"]):
            for resource in rule["resources"]:
                found.setdefault((group, resource), set()).update(rule["verbs"])
    return found


@pytest.mark.parametrize(("kind", "namespaces"), [("ClusterRole", []), ("Role", ["sales"])])
def test_the_operator_is_granted_each_entrys_verbs_and_no_others(kind, namespaces):
    assert grants(role(helm.render(watchNamespaces=namespaces), kind, f"{helm.NAME}.doris-system")) == NEEDED


def test_every_entry_has_the_verbs_that_the_caches_use():
    assert [entry.kind.name for entry in registry.RESOURCES if not READ.issubset(entry.verbs.resource)] == []


def test_viewers_read_every_kind_and_editors_create_those_that_are_not_the_operators_own():
    objects = helm.render(watchNamespaces=[])
    view, edit = (grants(role(objects, "ClusterRole", f"{helm.NAME}.doris-system-{who}")) for who in ("view", "edit"))
    for entry in registry.RESOURCES:
        resource = entry.kind.group, entry.kind.plural
        assert view[resource] == READ
        assert ("create" in edit[resource]) == (entry.relation is not Relation.MADE_FOR_CLUSTER), resource


@pytest.mark.parametrize(
    ("configuration", "reviewed"),
    [
        ("Validating", [entry.kind for entry in registry.RESOURCES if entry.validated_on_admission]),
        ("Mutating", registry.our_kinds(Relation.IS_CLUSTER)),
    ],
)
def test_a_webhook_is_sent_the_kinds_that_have_a_handler_and_no_others(configuration, reviewed):
    (webhook,) = helm.only(helm.render(webhook={"enabled": True}), f"{configuration}WebhookConfiguration")["webhooks"]
    sent = {
        (group, version, resource)
        for rule in webhook["rules"]
        for group in rule["apiGroups"]
        for version in rule["apiVersions"]
        for resource in rule["resources"]
    }
    assert sent == {(kind.group, kind.version, kind.plural) for kind in reviewed}
    assert all(rule["operations"] == ["CREATE", "UPDATE"] for rule in webhook["rules"])


def test_the_health_check_for_argo_cd_names_every_kind():
    script = (helm.ROOT / "deploy/argocd/health.lua").read_text(encoding="utf-8")
    assert [kind.name for kind in registry.our_kinds() if f"  {kind.name} = " not in script] == []
