import logging

import pytest

from doris_admin_operator.api import kinds, names
from doris_admin_operator.runtime.cache import caches, feed, nodes
from doris_admin_operator.runtime.namespaces import Namespaces
from doris_admin_operator.runtime.ports import KubeError, NotGranted, node_with_zone
from doris_admin_operator.runtime.reconcile import confinement, grants
from tests.runtime import fakes


class Forbidden(fakes.FakeWatches):
    def __init__(self):
        super().__init__({})
        self.tries = 0

    def pages(self, kind, namespace, labels, **_):
        if kind != kinds.NODE:
            return super().pages(kind, namespace, labels)
        self.tries += 1
        raise KubeError(403, "nodes is forbidden")


def answer(cache, name):
    try:
        return cache.get(kinds.NODE, "", name)
    except KubeError as error:
        return error.status


@pytest.mark.parametrize("read_nodes", [False, True])
def test_without_the_right_the_caches_fill_and_nothing_is_complained_of(caplog, read_nodes):
    api = Forbidden()
    cache = caches.Caches(api, Namespaces(), print, read_nodes=read_nodes)
    with cache.watching():
        fakes.eventually(lambda: cache.trusted and answer(cache, "a") == 403)
    assert api.tries == read_nodes
    assert [record for record in caplog.records if record.levelno > logging.INFO] == []


def test_nodes_that_are_not_listed_yet_are_not_taken_to_have_no_zone():
    assert answer(caches.Caches(Forbidden(), Namespaces(), print, read_nodes=True), "a") == 0


def test_a_reconcile_sees_only_the_zone_of_a_node_and_cannot_list_them():
    kube = fakes.FakeKube()
    kube.create(fakes.body(kinds.NODE, "a", "", labels={names.NODE_ZONE_LABEL: "z1", "owner": "x"}, spec={}))
    reader = confinement.ConfinedReader(kube, "sales", grants.Grants())
    assert reader.get(kinds.NODE, "", "a") == node_with_zone("a", "z1")
    with pytest.raises(NotGranted):
        reader.select(kinds.NODE, "", {})


def test_the_zones_follow_a_real_api_server(api, namespace):
    first, second = f"{namespace}-1", f"{namespace}-2"
    made = [api.create(node_with_zone(first, "z1"))]
    zones = nodes.Nodes(api, feed.WatchTimes(), enabled=True)
    zones.feed.start()
    try:
        assert zones.feed.filled.wait(60)
        assert zones.get(first) == node_with_zone(first, "z1")
        made.append(api.create(node_with_zone(second, "z2")))
        api.patch(kinds.NODE, "", first, {"metadata": {"labels": {names.NODE_ZONE_LABEL: None}}})
        fakes.eventually(lambda: (zones.get(first), zones.get(second)) == (None, node_with_zone(second, "z2")))
    finally:
        zones.feed.stop()
        for body in made:
            api.delete(kinds.NODE, "", body["metadata"]["name"], body["metadata"]["uid"])
