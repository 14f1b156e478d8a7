"""Each promise's scenario is run twice: it does no harm as it is, and does harm with the guard taken away."""

import pytest

from doris_admin_operator.api import kinds, names
from doris_admin_operator.plan.facts import hosts, password_secrets
from doris_admin_operator.plan.guards import last_copy
from doris_admin_operator.plan.model import draft, memory
from doris_admin_operator.plan.model.holds import Guard
from doris_admin_operator.plan.operations import drain
from doris_admin_operator.plan.status import doris_conditions
from doris_admin_operator.plan.survey import durability, templates
from doris_admin_operator.render import fingerprint
from doris_admin_operator.runtime.reconcile import audit, confinement
from tests import apache_objects
from tests.e2e import harness_manifests as manifests
from tests.proof import clusters, promises, rig, wiring
from tests.proof.kubernetes import NAMESPACE

ONE_REPLICA = ({"replicas": 1, "buckets": 8},)


def without(*guards):
    def take_away(monkeypatch):
        def always(self, override, incarnation):
            return override if override.partition("=")[0] in guards else None

        monkeypatch.setattr(draft.Draft, "override_for", always)

    return take_away


def without_a_drain(monkeypatch):
    without(Guard.DRAIN_FIRST)(monkeypatch)
    monkeypatch.setattr(drain, "_has_failed_to_drain", lambda draft, node: True)


def replacing(owner, name, stand_in):
    return lambda monkeypatch: monkeypatch.setattr(owner, name, stand_in)


def tablets_lost_by_a_scale_in():
    cluster = clusters.integrated(be=4, tables=ONE_REPLICA)
    yield
    cluster.scale("be", 3)
    cluster.run(300)
    yield cluster.harm().tablets_lost


def dropped_tablets_lost_by_a_scale_in():
    cluster = clusters.integrated(be=4, tables=ONE_REPLICA)
    cluster.sql("DROP TABLE sales.orders")
    yield
    cluster.scale("be", 3)
    cluster.run(300)
    yield cluster.harm().recycled_tablets_lost


def loads_lost_with_a_groups_last_node():
    cluster = clusters.decoupled(groups={"cg1": 1})
    yield
    cluster.scale("cg1", 0)
    cluster.run(300)
    yield cluster.harm().loads_lost


def quorum_lost_by_a_roll_past_a_dead_follower():
    cluster = clusters.integrated(fe=3)
    clusters.keep_down(cluster, "doris-fe-1")
    cluster.run(60)
    yield
    clusters.restart(cluster, "fe")
    cluster.run(300)
    yield cluster.harm().seconds_without_quorum


def tablets_unavailable_by_a_roll_past_a_dead_backend():
    cluster = clusters.integrated(be=3)
    clusters.keep_down(cluster, "doris-be-1")
    cluster.run(60)
    yield
    clusters.restart(cluster, "be")
    cluster.run(300)
    yield cluster.harm().tablets_unavailable


def tablets_cut_off_by_a_shrink_while_doris_is_down():
    cluster = clusters.integrated(be=4, tables=ONE_REPLICA)
    clusters.keep_down(cluster, "doris-fe-0")
    yield
    cluster.scale("be", 3)
    cluster.run(300)
    yield cluster.harm().tablets_unreadable


def foreign_backends_dropped():
    cluster = clusters.integrated(be=3)
    cluster.tap.observers.clear()
    cluster.sql(f'ALTER SYSTEM ADD BACKEND "doris-be-7.{promises.FOREIGN_HOST}:9050"')
    yield
    cluster.run(300)
    yield 4 - len(cluster.members("BACKENDS"))


def tablets_lost_by_a_replacement():
    cluster = clusters.integrated(be=3, tables=ONE_REPLICA, writing=False)
    yield
    cluster.annotate(names.REPLACE, "doris-be-1")
    cluster.run(300)
    yield cluster.harm().tablets_lost


def metadata_lost_by_restarting_the_only_fe():
    cluster = clusters.integrated(persistent=False)
    yield
    clusters.restart(cluster, "fe")
    cluster.run(300)
    yield cluster.harm().metadata_lost


def statements_with_no_record():
    cluster = clusters.integrated(be=4)

    def kill_after_a_statement(write):
        if write[0] == "sql":
            cluster.tap.observers.clear()
            cluster.sql(write[2])
            raise wiring.Killed

    cluster.tap.observers = [kill_after_a_statement]
    yield
    cluster.scale("be", 3)
    cluster.run(300)
    assert "doris-be-3" not in cluster.members("BACKENDS")
    yield int(all(record.reason != "Drain" for record in cluster.audit()))


def settings_not_put_back_after_a_crash():
    cluster = clusters.integrated(be=3)
    yield
    clusters.restart(cluster, "be")
    cluster.until(cluster.restarts)
    cluster.restart_operator()
    cluster.settle()
    yield sum(row["Value"] == "true" for row in cluster.sql("SHOW FRONTEND CONFIG LIKE 'disable_%balance'"))


def pods_restarted_by_adoption():
    cluster = clusters.left_by_apache(apache_objects.doris_cluster("doris", NAMESPACE))
    yield
    cluster.operator_runs = True
    cluster.run(300)
    yield len(cluster.restarts())


def _founded(manifest):
    cluster = rig.Rig()
    cluster.apply(manifest)
    cluster.settle()
    return cluster


def accounts_left_open():
    yield
    yield sum(not user.password_hash for user in _founded(manifests.doris_cluster(be=1)).doris.users.values())


def tablets_lost_with_a_pod_of_a_manifest_that_names_no_volume():
    yield
    cluster = _founded(manifests.doris_cluster(be={"replicas": 1, "persistentVolumes": None}))
    cluster.seed(replicas=1)
    cluster.delete(kinds.POD, "doris-be-0")
    cluster.run(200)
    yield cluster.harm().tablets_lost


def tablets_lost_by_an_eviction():
    cluster = clusters.integrated(persistent=False, tables=ONE_REPLICA, writing=False)
    yield
    cluster.run(60)
    cluster.kube.evict("doris-be-2")
    cluster.run(200)
    yield cluster.harm().tablets_lost


def fes_upgraded_ahead_by_a_lost_pod():
    cluster = clusters.integrated(fe=3)
    yield
    cluster.upgrade("3.1.0", "fe", "be")
    cluster.run(10)
    cluster.delete(kinds.POD, "doris-fe-2")
    cluster.run(60)
    yield sum("3.1" in version for version in cluster.members("FRONTENDS", "Version").values())


def ready_with_tablets_lost():
    cluster = clusters.integrated(tables=ONE_REPLICA, writing=False)
    yield
    clusters.lose_claims(cluster, "doris-be-1")
    cluster.run(400)
    assert cluster.harm().tablets_lost
    yield int(cluster.is_true("Ready"))


def reads_in_another_namespace():
    yield
    fdb = {"address": None, "configMapNamespaceName": {"namespace": "other", "name": "fdb"}}
    cluster = rig.Rig()
    cluster.apply(manifests.disaggregated_cluster(ms={"fdb": fdb}))
    cluster.run(20)
    yield len(cluster.trespasses)


def _forgetful(self, text=memory.Memory.text):
    return text(self.model_copy(update={"balancer": None}))


def _no_baseline(annotations, read=fingerprint.from_annotations):
    return read(annotations) or fingerprint.Fingerprint("unknown", "", frozenset())


PROMISES = {
    "Drain first: tablets": (tablets_lost_by_a_scale_in, without_a_drain),
    "Drain first: the recycle bin": (dropped_tablets_lost_by_a_scale_in, without(Guard.RECYCLE_BIN_IS_KEPT)),
    "Drain first: loads": (loads_lost_with_a_groups_last_node, without(Guard.LOADS_ARE_FLUSHED)),
    "Make nothing worse: the quorum": (quorum_lost_by_a_roll_past_a_dead_follower, without(Guard.QUORUM_IS_KEPT)),
    "Make nothing worse: tablets": (
        tablets_unavailable_by_a_roll_past_a_dead_backend,
        without(Guard.TABLETS_KEEP_MAJORITY),
    ),
    "Unknown is not absent": (tablets_cut_off_by_a_shrink_while_doris_is_down, without(Guard.DORIS_IS_KNOWN)),
    "Touch only what is ours": (foreign_backends_dropped, replacing(hosts, "has_whole_host", lambda *_: True)),
    "Volumes outlive mistakes: a replacement": (tablets_lost_by_a_replacement, without(Guard.LAST_COPY)),
    "Volumes outlive mistakes: no volume": (metadata_lost_by_restarting_the_only_fe, without(Guard.LAST_COPY)),
    "Nothing unaudited": (
        statements_with_no_record,
        replacing(
            audit.AuditLog,
            "_store",
            lambda self, cluster, record, store=audit.AuditLog._store: (
                record.duration_ms is not None and store(self, cluster, record)
            ),
        ),
    ),
    "Closed and durable: accounts": (accounts_left_open, replacing(password_secrets, "is_new", lambda *_: False)),
    "Closed and durable: data": (
        tablets_lost_with_a_pod_of_a_manifest_that_names_no_volume,
        replacing(durability, "_default_claims", lambda _: None),
    ),
    "One verdict: evictions": (tablets_lost_by_an_eviction, replacing(last_copy, "_when_emptied", lambda *_: None)),
    "One verdict: the template": (
        fes_upgraded_ahead_by_a_lost_pod,
        replacing(templates, "_goes_first", lambda *_: None),
    ),
    "Status tells the truth": (
        ready_with_tablets_lost,
        replacing(doris_conditions, "has_unreadable_data", lambda *_: None),
    ),
    "No borrowed power": (
        reads_in_another_namespace,
        replacing(confinement.ConfinedReader, "_require_own", lambda *_: None),
    ),
    "Stop anywhere": (settings_not_put_back_after_a_crash, replacing(memory.Memory, "text", _forgetful)),
    "No surprise restarts": (pods_restarted_by_adoption, replacing(fingerprint, "from_annotations", _no_baseline)),
}


@pytest.mark.parametrize("promise", PROMISES)
def test_the_harm_comes_only_when_the_guard_is_gone(promise, monkeypatch):
    scenario, take_away = PROMISES[promise]
    _, harm_with_the_guard = scenario()
    assert harm_with_the_guard == 0
    unguarded = scenario()
    next(unguarded)
    take_away(monkeypatch)
    assert next(unguarded) > 0
