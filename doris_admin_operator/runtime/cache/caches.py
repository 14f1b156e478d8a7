"""The `Reader` that a reconcile observes through, and the rule for which change wakes which cluster."""

import contextlib
import contextvars
from collections.abc import Callable, Iterator

from doris_admin_operator.api import kinds, names
from doris_admin_operator.api.cluster import groups
from doris_admin_operator.api.kinds import ClusterKey, Kind, Object
from doris_admin_operator.render import conf_copy
from doris_admin_operator.runtime.cache import feed, on_demand, store
from doris_admin_operator.runtime.kube import client
from doris_admin_operator.runtime.namespaces import Namespaces
from doris_admin_operator.runtime.ports import KubeError, Selector

BACKUP_KINDS = (kinds.BACKUP, kinds.BACKUP_SCHEDULE, kinds.RESTORE)
OUR_KINDS = (*kinds.CLUSTERS, kinds.SCALER, *BACKUP_KINDS)

_MEMBER_MARKS = (names.OWNER_LABEL, names.DISAGGREGATED_CLUSTER_LABEL, names.CLUSTER_LABEL)
_MARKS: dict[Kind, tuple[str, ...]] = {
    **dict.fromkeys(OUR_KINDS, ()),
    **dict.fromkeys((kinds.POD, kinds.CLAIM, kinds.STATEFUL_SET, kinds.SERVICE), _MEMBER_MARKS),
    **dict.fromkeys((kinds.DISRUPTION_BUDGET, kinds.AUTOSCALER), (names.CLUSTER_LABEL,)),
    kinds.CONFIG_MAP: (conf_copy.LABEL,),
}
_INTENT = ("uid", "generation", "labels", "annotations", "deletionTimestamp")

_asker: contextvars.ContextVar[ClusterKey | None] = contextvars.ContextVar("asker", default=None)


class Caches:
    """`wake` must not block. A read raises while its kind is not yet listed, or its watch is long broken."""

    def __init__(
        self,
        api: client.Client,
        namespaces: Namespaces,
        wake: Callable[[ClusterKey], None],
        times: feed.WatchTimes | None = None,
    ) -> None:
        self._api = api
        self._wake = wake
        self.stores = {kind: store.Store(kind, namespaces, marks, self._changed) for kind, marks in _MARKS.items()}
        self.on_demand = {
            kind: on_demand.OnDemand(kind, api, namespaces, wake) for kind in (kinds.SECRET, kinds.CONFIG_MAP)
        }
        self._feeds: dict[tuple[Kind, str], list[feed.Feed]] = {}
        sinks: list[store.Store | on_demand.OnDemand] = [*self.stores.values(), *self.on_demand.values()]
        for sink in sinks:
            for source in sink.sources():
                new = feed.Feed(api, source, sink, times or feed.WatchTimes(), optional=source.kind in BACKUP_KINDS)
                self._feeds.setdefault((source.kind, source.namespace), []).append(new)

    @property
    def filled(self) -> bool:
        return all(each.filled.is_set() for each in self._all_feeds())

    @property
    def trusted(self) -> bool:
        return all(each.trusted for each in self._all_feeds())

    @contextlib.contextmanager
    def watching(self) -> Iterator[None]:
        for each in self._all_feeds():
            each.start()
        try:
            yield
        finally:
            for each in self._all_feeds():
                each.stop()

    @contextlib.contextmanager
    def reading_for(self, key: ClusterKey) -> Iterator[None]:
        """A Secret or ConfigMap that is read inside is kept, and a change to it wakes this cluster."""
        token = _asker.set(key)
        try:
            yield
        finally:
            _asker.reset(token)
            self.release(key, everything=self.stores[key.kind].get(key.namespace, key.name) is None)

    def release(self, key: ClusterKey, *, everything: bool) -> None:
        for cache in self.on_demand.values():
            cache.release(key, everything=everything)

    def clusters(self) -> list[ClusterKey]:
        """Those that exist, then those that only a backup, schedule or restore names: it still needs tending."""
        stored = ((kind, body) for kind in (*kinds.CLUSTERS, *BACKUP_KINDS) for body in self.stores[kind].everything())
        return list(dict.fromkeys(key for kind, body in stored for key in owners(kind, body)))

    def get(self, kind: Kind, namespace: str, name: str) -> Object | None:
        self._require_trust(kind, namespace)
        if kind in self.stores and kind not in self.on_demand:
            return self.stores[kind].get(namespace, name)
        if kind in self.on_demand and (asker := _asker.get()):
            return self.on_demand[kind].get(namespace, name, asker)
        return self._api.get(kind, namespace, name)

    def select(self, kind: Kind, namespace: str, selector: Selector) -> list[Object]:
        self._require_trust(kind, namespace)
        return self.stores[kind].select(namespace, selector)

    def _all_feeds(self) -> list[feed.Feed]:
        return [each for feeds in self._feeds.values() for each in feeds]

    def _require_trust(self, kind: Kind, namespace: str) -> None:
        feeds = self._feeds.get((kind, "")) or self._feeds.get((kind, namespace)) or []
        if not all(each.trusted for each in feeds):
            raise KubeError(0, f"The watch of {kind.plural} is not current")

    def _changed(self, kind: Kind, old: Object | None, new: Object | None) -> None:
        if kind in OUR_KINDS and old and new and all(old["metadata"].get(f) == new["metadata"].get(f) for f in _INTENT):
            return  # Only the status changed, and we write that.
        for key in {key for body in (old, new) if body for key in owners(kind, body)}:
            self._wake(key)


def owners(kind: Kind, body: Object) -> list[ClusterKey]:
    namespace = body["metadata"]["namespace"]
    if kind in kinds.CLUSTERS:
        return [ClusterKey(kind, namespace, body["metadata"]["name"])]
    if kind in BACKUP_KINDS:
        named = (body.get("spec") or {}).get("cluster") or {}
        wanted = named.get("kind") or kinds.DORIS_CLUSTER.name
        return [ClusterKey(each, namespace, named.get("name", "")) for each in kinds.CLUSTERS if each.name == wanted]
    return list(groups.cluster_keys(body))
