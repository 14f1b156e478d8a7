"""With no plan to be had or carried out, status tells of the pods, calls Doris unknown, and no pod may be evicted."""

import contextlib

import pytest

from doris_admin_operator.api import kinds, names
from doris_admin_operator.plan import planner
from doris_admin_operator.runtime.ports import KubeError
from tests.proof import clusters
from tests.proof.kubernetes import NAMESPACE


def refuse(during, cluster, verb, applies, code=403):
    call = getattr(cluster.kube, verb)

    def refusing(*arguments):
        if applies(*arguments):
            raise KubeError(code, "a policy says no")
        return call(*arguments)

    during.setattr(cluster.kube, verb, refusing)


@contextlib.contextmanager
def an_invalid_spec(cluster):
    cluster.edit("fe", replicas="many")
    yield "InvalidSpec"
    cluster.edit("fe", replicas=1)


@contextlib.contextmanager
def a_damaged_memory(cluster):
    name = cluster.key.companion("memory")
    data = cluster.kube.get(kinds.CONFIG_MAP, NAMESPACE, name)["data"]
    cluster.kube.patch(kinds.CONFIG_MAP, NAMESPACE, name, {"data": {"memory.json": "{"}})
    yield "UnreadableMemory"
    cluster.kube.patch(kinds.CONFIG_MAP, NAMESPACE, name, {"data": data})


@contextlib.contextmanager
def a_refused_read(cluster):
    with pytest.MonkeyPatch.context() as during:
        refuse(during, cluster, "select", lambda kind, *_: kind == kinds.SERVICE)
        yield "ReconcileFailed"


@contextlib.contextmanager
def a_bug(cluster):
    def failing(seen):
        raise ValueError("hunter2")

    def reconcile(run=cluster.reconcile):
        with contextlib.suppress(ValueError):
            run()

    with pytest.MonkeyPatch.context() as during:
        during.setattr(planner, "plan", failing)
        during.setattr(cluster, "reconcile", reconcile)
        yield "ReconcileFailed"


@pytest.mark.parametrize("fault", [an_invalid_spec, a_damaged_memory, a_refused_read, a_bug])
@pytest.mark.parametrize("decoupled", [False, True], ids=["dcr", "ddc"])
def test_the_pods_are_still_counted_and_nothing_is_claimed_of_doris(fault, decoupled):
    cluster = (clusters.decoupled if decoupled else clusters.integrated)(writing=False)
    backend = "doris-cg1-" if decoupled else "doris-be-"
    with fault(cluster) as reason:
        cluster.run(30)
        assert not cluster.kube.evict(backend + "1")
        clusters.keep_down(cluster, backend + "0")
        cluster.run(30)
        status = cluster.status()
        group = status["computeGroupStatuses"][0] if decoupled else status["beStatus"]
        assert (group["ready"], status["feStatus"]["ready"]) == (2, 1)
        assert not {"alive", "phase", "componentCondition", "runningInstances"} & group.keys()
        assert not {"doris", "clusterHealth"} & status.keys()
        assert (cluster.is_true("Ready"), cluster.condition("Stalled")["reason"]) == (False, reason)
        assert {cluster.condition(name)["status"] for name in ("Connected", "Quorum", "TabletsHealthy")} == {"Unknown"}
        assert "hunter2" not in str([status, cluster.events()])
    clusters.keep_down(cluster, backend + "0", False)
    cluster.settle()
    cluster.run(120)
    assert cluster.kube.evict(backend + "1")
    assert cluster.restarts() == []


def test_one_failed_pass_is_not_told_of():
    cluster = clusters.integrated(writing=False)
    with a_refused_read(cluster):
        cluster.reconcile()
    cluster.run(120)
    with a_refused_read(cluster):
        cluster.reconcile()
    assert cluster.is_true("Ready")
    assert cluster.tap.writes == []


@pytest.mark.parametrize("code", [403, 409, 0], ids=["refused", "always in conflict", "never answered"])
def test_the_budgets_close_while_the_memory_is_not_stored(code):
    cluster = clusters.integrated(writing=False)
    with pytest.MonkeyPatch.context() as during:
        refuse(during, cluster, "patch", lambda kind, namespace, name, changes: name.endswith("-memory"), code)
        cluster.scale("be", 4)
        cluster.run(90)
        assert cluster.condition("Stalled")["reason"] == "MemoryNotWritten"
        assert not cluster.kube.evict("doris-be-1")
    cluster.settle()
    cluster.until(lambda: cluster.kube.evict("doris-be-1"), 300)


def test_a_status_that_is_refused_for_what_it_says_gives_way_to_a_short_one():
    cluster = clusters.integrated(writing=False)
    with pytest.MonkeyPatch.context() as during:
        refuse(during, cluster, "replace_status", lambda *arguments: "warnings" in arguments[-1], 422)
        cluster.annotate(names.OVERRIDE, "replicas_fit=doris-be-0")
        cluster.run(60)
        assert not cluster.is_true("Ready")
        assert "a policy says no" in cluster.condition("Stalled")["message"]
    cluster.settle()


def test_a_status_that_cannot_be_written_at_all_is_told_of_in_an_event_and_the_work_goes_on():
    cluster = clusters.integrated(writing=False)
    with pytest.MonkeyPatch.context() as during:
        refuse(during, cluster, "replace_status", lambda *_: True)
        cluster.scale("be", 4)
        cluster.run(300)
        assert "a policy says no" in dict(cluster.events())["StatusNotWritten"]
        assert len(cluster.members("BACKENDS")) == 4


@pytest.mark.parametrize("kind", ["StatefulSet", "Service", "PodDisruptionBudget"])
def test_a_refused_write_of_any_object_ends_in_a_call_for_a_person(kind):
    cluster = clusters.integrated(writing=False)
    with pytest.MonkeyPatch.context() as during:
        refuse(during, cluster, "apply", lambda body: body["kind"] == kind)
        cluster.patch({"cnSpec": {"replicas": 1, "image": cluster.body()["spec"]["beSpec"]["image"]}})
        cluster.run(120)
        assert (cluster.is_true("Ready"), cluster.condition("Stalled")["reason"]) == (False, "StepFailed")
        assert "a policy says no" in cluster.condition("Stalled")["message"]
    cluster.settle()
