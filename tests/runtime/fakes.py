"""Small stand-ins for the runtime's unit tests."""

import copy
import itertools
import threading
import time

from doris_admin_operator.api import kinds
from doris_admin_operator.runtime.ports import KubeError
from tests.merge_patch import merged

SHOP = kinds.ClusterKey(kinds.DORIS_CLUSTER, "sales", "shop")
LISTED_VERSION = 10


class Clock:
    def __init__(self, now=1_800_000_000.0):
        self.now = now

    def __call__(self):
        return self.now


class FakeKube:
    """Honours resourceVersion. `refuse` holds the errors for the coming writes, with None for one that works."""

    def __init__(self):
        self.objects = {}
        self.calls = []
        self.refuse = []
        self._versions = itertools.count(1)

    def get(self, kind, namespace, name):
        self.calls.append("get")
        return copy.deepcopy(self.objects.get((kind.name, namespace, name)))

    def create(self, body):
        self._write("create")
        address = body["kind"], body["metadata"].get("namespace", ""), body["metadata"]["name"]
        if address in self.objects:
            raise KubeError(409, "exists")
        return self._store(address, body)

    def patch(self, kind, namespace, name, changes):
        self._write("patch")
        stored = self.objects.get((kind.name, namespace, name))
        if stored is None:
            raise KubeError(404, "absent")
        version = stored["metadata"]["resourceVersion"]
        if changes.get("metadata", {}).get("resourceVersion", version) != version:
            raise KubeError(409, "changed")
        return self._store((kind.name, namespace, name), merged(stored, changes))

    def _write(self, verb):
        self.calls.append(verb)
        if self.refuse and (error := self.refuse.pop(0)):
            raise error

    def _store(self, address, body):
        self.objects[address] = merged(body, {"metadata": {"resourceVersion": str(next(self._versions))}})
        return copy.deepcopy(self.objects[address])


class FakeWatches:
    """What the caches ask of a client. `stored` has each kind's objects, or the error that listing it gives."""

    def __init__(self, stored):
        self._stored = stored

    def pages(self, kind, namespace, labels):
        found = self._stored.get(kind, [])
        if isinstance(found, Exception):
            raise found
        return [(found, LISTED_VERSION)]

    def latest_version(self, kind, namespace):
        return LISTED_VERSION

    def watch(self, *_, **__):
        return OpenWatch()


class OpenWatch:
    """Delivers nothing, and ends when it is interrupted."""

    def __init__(self):
        self._interrupted = threading.Event()

    def __iter__(self):
        self._interrupted.wait()
        return iter(())

    def interrupt(self):
        self._interrupted.set()


def body(kind, name, namespace="sales", *, version=None, uid=None, labels=None, **fields):
    metadata = {"name": name, "namespace": namespace, "labels": labels or {}}
    if version is not None:
        metadata |= {"resourceVersion": str(version), "uid": uid or f"uid-{name}"}
    return {"apiVersion": kind.api_version, "kind": kind.name, "metadata": metadata, **fields}


def cluster(name="shop", namespace="sales", *, version=None, **spec):
    spec = {"feSpec": {"replicas": 3, "image": "apache/doris:fe-2.1.8"}, **spec}
    return body(kinds.DORIS_CLUSTER, name, namespace, version=version, spec=spec)


def eventually(check, seconds=60):
    deadline = time.monotonic() + seconds
    while not (result := check()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.05)
    return result
