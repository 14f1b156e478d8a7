import contextlib
import types

from doris_admin_operator.api import kinds
from doris_admin_operator.runtime.namespaces import Namespaces
from doris_admin_operator.runtime.process import controller
from tests.runtime import fakes


def test_a_new_leader_reconciles_the_clusters_that_only_backup_resources_name(monkeypatch):
    reconciled = set()

    def reconcile(key):
        reconciled.add(key.name)
        return types.SimpleNamespace(recheck_after=None, status=None)

    leader = controller.Controller(None, Namespaces(), None, lambda *_: reconcile)
    monkeypatch.setattr(leader.caches, "watching", contextlib.nullcontext)
    monkeypatch.setattr(type(leader.caches), "filled", True)
    named = {kinds.BACKUP: "a", kinds.BACKUP_SCHEDULE: "b", kinds.RESTORE: "c"}
    bodies = [fakes.body(kind, "x", version=1, spec={"cluster": {"name": name}}) for kind, name in named.items()]
    for body in fakes.cluster(version=1), *bodies:
        store = leader.caches.stores[kinds.of(body)]
        store.relisted(store.sources()[0], [([body], 2)])
    with leader.running():
        fakes.eventually(lambda: len(reconciled) == 4, seconds=10)
    assert reconciled == {"shop", "a", "b", "c"}
