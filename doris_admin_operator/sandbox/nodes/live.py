"""The nodes' view of a real API server: watches bring the changes, and writes go out in the background."""

import asyncio
import collections
import json
import logging
from collections.abc import Iterable
from dataclasses import dataclass

import aiohttp

from doris_admin_operator.sandbox import client
from doris_admin_operator.sandbox.nodes import inventory
from doris_admin_operator.sandbox.nodes.ports import WATCHED, Change, Object

_log = logging.getLogger(__name__)
_WRITERS = 8
_RETRY_SECONDS = 0.5
_LONGEST_EVENT_BYTES = 8 * 2**20
_OVERTAKEN = (404, 409)


@dataclass(frozen=True, slots=True)
class _Write:
    method: str
    path: str
    body: Object | None = None


class LiveKubernetes:
    """Implements `ports.Kubernetes` while `run` runs."""

    def __init__(self, api: client.Client) -> None:
        self.changed = asyncio.Event()
        self._api = api
        self._changes: list[Change] = []
        self._writes: dict[str, collections.deque[_Write]] = {}
        self._waiting: asyncio.Queue[str] = asyncio.Queue()

    async def run(self) -> None:
        async with (
            aiohttp.ClientSession(
                self._api.server,
                headers={**self._api.headers, "Accept-Encoding": "identity"},
                connector=aiohttp.TCPConnector(ssl=self._api.tls),
                timeout=aiohttp.ClientTimeout(total=None),
                read_bufsize=_LONGEST_EVENT_BYTES,
            ) as session,
            asyncio.TaskGroup() as tasks,
        ):
            for kind in WATCHED:
                tasks.create_task(self._follow(session, kind))
            for _ in range(_WRITERS):
                tasks.create_task(self._write_forever(session))

    def changes(self) -> Iterable[Change]:
        changes, self._changes = self._changes, []
        self.changed.clear()
        return changes

    def bind_pod(self, pod: Object, node: str) -> None:
        binding = {"apiVersion": "v1", "kind": "Binding", "metadata": _identity(pod), "target": {"name": node}}
        self._enqueue(pod["metadata"]["uid"], _Write("POST", f"{_path('pods', pod)}/binding", binding))

    def set_pod_status(self, pod: Object, status: Object) -> None:
        # A merge patch keeps what it does not mention, and nothing that the nodes have set is ever unset.
        body = {"metadata": _identity(pod), "status": status}
        self._enqueue(pod["metadata"]["uid"], _Write("PATCH", f"{_path('pods', pod)}/status", body))

    def delete_pod(self, pod: Object, *, at_once: bool) -> None:
        options = {"preconditions": {"uid": pod["metadata"]["uid"]}, "gracePeriodSeconds": 0 if at_once else None}
        self._enqueue(pod["metadata"]["uid"], _Write("DELETE", _path("pods", pod), options))

    def provision(self, claim: Object, volume: Object) -> None:
        self._enqueue(volume["metadata"]["name"], _Write("POST", "/api/v1/persistentvolumes", volume))

    def expand(self, claim: Object, size: str) -> None:
        name, capacity = claim["spec"]["volumeName"], {"capacity": {"storage": size}}
        self._enqueue(name, _Write("PATCH", f"/api/v1/persistentvolumes/{name}", {"spec": capacity}))
        self.set_claim_status(claim, capacity)

    def set_claim_status(self, claim: Object, changes: Object) -> None:
        body = {"metadata": _identity(claim), "status": changes}
        write = _Write("PATCH", f"{_path('persistentvolumeclaims', claim)}/status", body)
        self._enqueue(claim["spec"]["volumeName"], write)

    def delete_volume(self, name: str) -> None:
        self._enqueue(name, _Write("DELETE", f"/api/v1/persistentvolumes/{name}"))

    def _enqueue(self, subject: str, write: _Write) -> None:
        """Queues a write. Writes about one subject go in order, and a patch replaces an unsent one to the same path."""
        if subject not in self._writes:
            self._writes[subject] = collections.deque()
            self._waiting.put_nowait(subject)
        queue = self._writes[subject]
        if queue and write.method == "PATCH" and queue[-1].path == write.path:
            queue.pop()
        queue.append(write)

    async def _write_forever(self, session: aiohttp.ClientSession) -> None:
        while True:
            subject = await self._waiting.get()
            while self._writes[subject]:
                write = self._writes[subject].popleft()
                while not await self._send(session, write):
                    await asyncio.sleep(_RETRY_SECONDS)
            del self._writes[subject]

    async def _send(self, session: aiohttp.ClientSession, write: _Write) -> bool:
        """Sends a write. Returns False if it is worth another try."""
        headers = {"Content-Type": "application/merge-patch+json"} if write.method == "PATCH" else {}
        try:
            async with session.request(write.method, write.path, json=write.body, headers=headers) as response:
                answer = await response.read()
        except aiohttp.ClientError:
            return False
        if not response.ok and response.status not in _OVERTAKEN and b"metadata.uid" not in answer:
            _log.warning("%s %s failed: %s", write.method, write.path, answer.decode(errors="replace"))
        return response.status != 429 and response.status < 500

    async def _follow(self, session: aiohttp.ClientSession, kind: str) -> None:
        known: dict[inventory.Key, Object] = {}
        while True:
            try:
                async with session.get(WATCHED[kind], raise_for_status=True) as response:
                    listing = await response.json()
                listed = {inventory.key_of(body) for body in listing["items"]}
                for key in [key for key in known if key not in listed]:
                    self._record(known, Change(kind, known[key], deleted=True))
                for body in listing["items"]:
                    self._record(known, Change(kind, body))
                params = {"watch": "true", "resourceVersion": listing["metadata"]["resourceVersion"]}
                async with session.get(WATCHED[kind], params=params, raise_for_status=True) as response:
                    async for line in response.content:
                        event = json.loads(line)
                        if event["type"] == "ERROR":
                            break
                        self._record(known, Change(kind, event["object"], event["type"] == "DELETED"))
            except (aiohttp.ClientError, json.JSONDecodeError):
                await asyncio.sleep(_RETRY_SECONDS)

    def _record(self, known: dict[inventory.Key, Object], change: Change) -> None:
        change.body["metadata"].pop("managedFields", None)
        if change.deleted:
            known.pop(inventory.key_of(change.body), None)
        else:
            known[inventory.key_of(change.body)] = change.body
        self._changes.append(change)
        self.changed.set()


def _path(plural: str, body: Object) -> str:
    namespace, name = inventory.key_of(body)
    return f"/api/v1/namespaces/{namespace}/{plural}/{name}"


def _identity(body: Object) -> Object:
    return {"name": body["metadata"]["name"], "uid": body["metadata"]["uid"]}
