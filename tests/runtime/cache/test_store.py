import pytest

from doris_admin_operator.api import kinds
from doris_admin_operator.runtime.cache import store, trim
from doris_admin_operator.runtime.namespaces import Namespaces
from tests.runtime import fakes


def service(version, uid="one", name="a", namespace="sales", **labels):
    return fakes.body(kinds.SERVICE, name, namespace, version=version, uid=uid, labels=labels or {"theirs": "shop"})


@pytest.fixture
def services():
    held = store.Store(kinds.SERVICE, Namespaces(["s*"]), ("theirs", "ours"), lambda *change: None)
    for source in held.sources():
        held.relisted(source, [([], 10)])
    return held


def play(services, step, argument):
    theirs, ours = services.sources()
    match step:
        case "wrote":
            services.offer(argument)
        case "deleted":
            services.discard("sales", "a", argument)
        case "listed":
            services.relisted(theirs, [argument])
        case _:
            services.saw(theirs if "theirs" in argument["metadata"]["labels"] else ours, step, argument)


STORIES = {
    "our write shows at once": ([("wrote", service(11))], 11),
    "an older event does not undo our write": ([("wrote", service(12)), ("ADDED", service(11))], 12),
    "a late reply does not undo a newer event": ([("ADDED", service(12)), ("wrote", service(11))], 12),
    "a late reply does not bring back what was deleted": (
        [("ADDED", service(11)), ("DELETED", service(12)), ("wrote", service(11))],
        None,
    ),
    "an older event does not undo our delete": (
        [("ADDED", service(11)), ("deleted", "one"), ("MODIFIED", service(12))],
        None,
    ),
    "the deletion of its predecessor leaves what we created": (
        [("ADDED", service(11)), ("deleted", "one"), ("wrote", service(13, "two")), ("DELETED", service(12))],
        13,
    ),
    "deleting a predecessor leaves its successor": ([("ADDED", service(13, "two")), ("deleted", "one")], 13),
    "a list shows a deletion that the watch missed": ([("ADDED", service(11)), ("listed", ([], 20))], None),
    "a list leaves what we wrote after it": ([("wrote", service(21)), ("listed", ([], 20))], 21),
    "a list leaves another watch's objects": ([("ADDED", service(11, ours="shop")), ("listed", ([], 20))], 11),
    "a list after etcd was restored wins": ([("ADDED", service(50)), ("listed", ([service(5)], 8))], 5),
    "an object that moves to another watch stays": (
        [("ADDED", service(11)), ("ADDED", service(12, ours="shop")), ("DELETED", service(12))],
        12,
    ),
    "what no watch would ever remove is not taken": ([("wrote", service(11, other="x"))], None),
}


@pytest.mark.parametrize(("steps", "version"), STORIES.values(), ids=STORIES)
def test_writes_and_watches_do_not_undo_each_other(services, steps, version):
    for step in steps:
        play(services, *step)
    held = services.get("sales", "a")
    assert (held and int(held["metadata"]["resourceVersion"])) == version


def test_a_fresh_read_shares_the_held_object_only_if_it_is_the_same_state(services):
    services.offer(service(50))
    held = services.get("sales", "a")
    assert held is not None
    assert services.shared(service(50)) is held
    for other in service(51), service(49), service(50, uid="two"):
        assert services.shared(other) == other


def test_each_object_is_in_exactly_one_watch(services):
    assert [source.labels for source in services.sources()] == ["theirs", "ours,!theirs"]


def test_select_follows_label_changes_and_keeps_to_the_namespace(services):
    for body in (
        service(11, name="b", theirs="shop", role="fe"),
        service(12, name="a", theirs="shop-be", ours="shop"),
        service(13, name="c", theirs="shop"),
        service(14, name="c", theirs="other"),
        service(15, name="d", namespace="stock", theirs="shop"),
        service(16, name="e", namespace="unserved", theirs="shop"),
    ):
        play(services, "MODIFIED", body)

    def names(namespace="sales", **selector):
        return [body["metadata"]["name"] for body in services.select(namespace, selector)]

    assert names(theirs=("shop", "shop-be")) == ["a", "b"]
    assert names(theirs=("shop", "shop-be"), role="fe") == names(role="fe") == ["b"]
    assert (names(ours="shop"), names(), names("unserved")) == (["a"], ["a", "b", "c"], [])


def test_a_cached_pod_keeps_what_a_reconcile_reads_and_no_password():
    fe_port = {"name": "FE_QUERY_PORT", "value": "9030"}
    container = {"name": "be", "image": "i", "args": ["x"], "env": [{"name": "PASSWD", "value": "p"}, fe_port]}
    pod = fakes.body(kinds.POD, "p", spec={"nodeName": "n", "affinity": {}, "containers": [container]}, status={"a": 1})
    pod["metadata"] |= {"managedFields": [{}], "annotations": {trim.LAST_APPLIED: "{}", "kept": "1"}}
    kept = trim.trimmed(kinds.POD, pod)
    assert kept["spec"] == {"nodeName": "n", "containers": [{"name": "be", "image": "i", "env": [fe_port]}]}
    assert kept["metadata"] == {"name": "p", "namespace": "sales", "labels": {}, "annotations": {"kept": "1"}}
    assert kept["status"] == {"a": 1}
    assert trim.trimmed(kinds.STATEFUL_SET, pod)["metadata"]["managedFields"] == [{}]


def test_sharing_what_repeats_changes_no_value():
    managed = {"manager": "m", "fieldsType": "FieldsV1", "fieldsV1": {"f:spec": {"f:replicas": {}}}}
    body = fakes.body(kinds.STATEFUL_SET, "a", spec={"replicas": 1, "on": True, "list": ["x" * 500, None, 1.0]})
    body["metadata"]["managedFields"] = [managed]
    assert repr(trim.trimmed(kinds.STATEFUL_SET, body)) == repr(body)
