"""The real `Kube`: synchronous, thread-safe, in plain dicts."""

import contextlib
import urllib.parse
from collections.abc import Callable, Iterator, Mapping
from typing import Literal

import urllib3

from doris_admin_operator.api import kinds, names
from doris_admin_operator.api.kinds import Kind, Object
from doris_admin_operator.runtime.kube import decoding, session
from doris_admin_operator.runtime.kube.login import Login
from doris_admin_operator.runtime.ports import KubeError, Selector

PAGE_SIZE = 50
"""Small, because the memory that decoding a page takes is seldom given back."""
TIMEOUT_SECONDS = 10.0

_METADATA = "application/json;as=PartialObjectMetadata{};g=meta.k8s.io;v=v1"
_WRITER = {"fieldManager": names.FIELD_MANAGER}


class Client:
    """Reads, writes and watches objects. An empty namespace means all of them, or a kind that has none."""

    def __init__(
        self, login: Login, *, timeout: float = TIMEOUT_SECONDS, on_request: Callable[[str, int], None] | None = None
    ) -> None:
        self.session = session.Session(login, timeout, on_request)

    def get(self, kind: Kind, namespace: str, name: str) -> Object | None:
        try:
            return self.session.call("GET", path(kind, namespace, name))
        except KubeError as error:
            if error.status == 404:
                return None
            raise

    def select(self, kind: Kind, namespace: str, selector: Selector) -> list[Object]:
        return list(self.selected(kind, namespace, selector))

    def selected(self, kind: Kind, namespace: str, selector: Selector) -> Iterator[Object]:
        """The objects that match, read one page at a time."""
        if () in selector.values():
            return
        terms = [
            f"{label}={value}" if isinstance(value, str) else f"{label} in ({','.join(value)})"
            for label, value in selector.items()
        ]
        for items, _ in self.pages(kind, namespace, ",".join(terms)):
            yield from items

    def events_about(self, namespace: str, uid: str) -> list[Object]:
        pages = self.pages(kinds.EVENT, namespace, fields=f"involvedObject.uid={uid}")
        return [event for items, _ in pages for event in items]

    def pages(
        self, kind: Kind, namespace: str, labels: str = "", fields: str = "", *, metadata_only: bool = False
    ) -> Iterator[tuple[list[Object], int]]:
        """One consistent list, a page at a time, each with the list's resourceVersion."""
        query = {"limit": str(PAGE_SIZE), "labelSelector": labels} | ({"fieldSelector": fields} if fields else {})
        accept = _METADATA.format("List") if metadata_only else session.JSON
        while True:
            page = self.session.call("GET", path(kind, namespace), query, accept=accept)
            items = page.get("items") or []
            for item in items:
                item["kind"], item["apiVersion"] = kind.name, kind.api_version
            yield items, int(page["metadata"]["resourceVersion"])
            query["continue"] = page["metadata"].get("continue")
            if not query["continue"]:
                return

    def latest_version(self, kind: Kind, namespace: str) -> int:
        """The resourceVersion from which a watch sees only what happens from now on."""
        page = self.session.call("GET", path(kind, namespace), {"limit": "1"}, accept=_METADATA.format("List"))
        return int(page["metadata"]["resourceVersion"])

    def watch(
        self, kind: Kind, namespace: str, since: int, *, seconds: int, grace: float, labels: str, metadata_only: bool
    ) -> "Watch":
        """Opens a watch, which the server ends after `seconds`. A silence `grace` longer than that is a stall."""
        target = path(kind, namespace)
        query = {
            "watch": "true",
            "allowWatchBookmarks": "true",
            "resourceVersion": str(since),
            "timeoutSeconds": str(seconds),
            "labelSelector": labels,
        }
        headers = {"Accept": _METADATA.format("") if metadata_only else session.JSON}
        return Watch(target, self.session.open("GET", target, query, headers, None, seconds + grace))

    def create(self, body: Object, kind: Kind | None = None) -> Object:
        target = path(kind or kinds.of(body), body["metadata"].get("namespace", ""))
        return self.session.call("POST", target, _WRITER, body)

    def apply(self, body: Object, kind: Kind | None = None) -> Object:
        target = path(kind or kinds.of(body), body["metadata"].get("namespace", ""), body["metadata"]["name"])
        return self.session.call("PATCH", target, {**_WRITER, "force": "true"}, body, "application/apply-patch+yaml")

    def patch(self, kind: Kind, namespace: str, name: str, changes: Object, manager: str | None = None) -> Object:
        query: Mapping[str, str] = {"fieldManager": manager} if manager else _WRITER
        return self.session.call("PATCH", path(kind, namespace, name), query, changes, "application/merge-patch+json")

    def replace_status(self, kind: Kind, namespace: str, name: str, uid: str, status: Object) -> Object:
        steps = [
            {"op": "test", "path": "/metadata/uid", "value": uid},
            {"op": "add", "path": "/status", "value": status},
        ]
        target = path(kind, namespace, name) + "/status"
        try:
            return self.session.call("PATCH", target, _WRITER, steps, "application/json-patch+json")
        except KubeError as error:
            # A failed test and an invalid status get the same code.
            if error.status == 422 and (live := self.get(kind, namespace, name)) and live["metadata"]["uid"] != uid:
                raise KubeError(409, f"{kind.name} {namespace}/{name} was deleted and created again") from None
            raise

    def try_status(self, kind: Kind, namespace: str, name: str, manager: str) -> None:
        query, target = {"fieldManager": manager, "dryRun": "All"}, path(kind, namespace, name) + "/status"
        self.session.call("PATCH", target, query, {"status": {}}, "application/merge-patch+json")

    def delete(
        self,
        kind: Kind,
        namespace: str,
        name: str,
        uid: str,
        cascade: Literal["Background", "Orphan"] = "Background",
        force: bool = False,
    ) -> None:
        self.start_deleting(kind, namespace, name, uid, cascade, force)

    def start_deleting(
        self, kind: Kind, namespace: str, name: str, uid: str, cascade: str, force: bool
    ) -> Object | None:
        """Deletes it, and returns the object while a grace period or a finalizer keeps it, or else None."""
        options: Object = {"preconditions": {"uid": uid}, "propagationPolicy": cascade}
        if force:
            options["gracePeriodSeconds"] = 0
        try:
            answer = self.session.call("DELETE", path(kind, namespace, name), body=options)
        except KubeError as error:
            if error.status == 404 or (error.status == 409 and "UID in" in str(error)):
                return None
            raise
        metadata = answer.get("metadata", {})
        return answer if metadata.get("finalizers") or metadata.get("deletionGracePeriodSeconds") else None


class Watch:
    """The events of one watch request. An ERROR event raises."""

    def __init__(self, target: str, response: urllib3.BaseHTTPResponse) -> None:
        self._target = target
        self._response = response

    def __iter__(self) -> Iterator[tuple[str, Object]]:
        try:
            with session.translated("WATCH", self._target):
                if self._response.status != 200:
                    raise session.refusal("WATCH", self._target, self._response.status, self._response.data)
                for line in self._lines():
                    event = decoding.decoded(line)
                    if event["type"] == "ERROR":
                        status = event["object"]
                        raise KubeError(status.get("code", 0), f"WATCH {self._target}: {status.get('message')}")
                    yield event["type"], event["object"]
        finally:
            self._response.close()

    def interrupt(self) -> None:
        """Ends the iteration from another thread."""
        with contextlib.suppress(OSError, RuntimeError, ValueError):
            self._response.shutdown()

    def _lines(self) -> Iterator[bytes]:
        unfinished = b""
        for chunk in self._response.stream(None):
            *lines, unfinished = (unfinished + chunk).split(b"\n")
            yield from filter(None, lines)


def path(kind: Kind, namespace: str, name: str | None = None) -> str:
    """The URL path of an object, or with no name, of its list."""
    parts = ["/apis" if kind.group else "/api", kind.api_version]
    if kind.namespaced and (namespace or name is not None):
        parts += ["namespaces", _segment(namespace)]
    parts.append(kind.plural)
    if name is not None:
        parts.append(_segment(name))
    return "/".join(parts)


def _segment(name: str) -> str:
    """The name as part of a URL. One that no object can have is a 404, so that a spec cannot lead to another URL."""
    if name in ("", ".", "..") or "/" in name or "%" in name or not name.isprintable():
        raise KubeError(404, f"{name!r} cannot be the name of a Kubernetes object")
    return urllib.parse.quote(name, safe="")
