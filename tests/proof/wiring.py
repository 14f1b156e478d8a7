"""What stands between the operator and the world in a proof: it counts writes, and can stop the operator at one."""

import enum
import functools

from doris_admin_operator.doris import errors
from doris_admin_operator.runtime.cache import trim
from doris_admin_operator.runtime.ports import KubeError
from tests.simulated_transport import SimulatedTransport

_READS = ("SHOW", "SELECT", "SET FORWARD", "SET SESSION", "ADMIN SHOW")


class Killed(BaseException):
    """The operator's process ends here."""


class Fault(enum.Enum):
    KILLED_BEFORE = enum.auto()
    KILLED_AFTER = enum.auto()
    REPLY_LOST = enum.auto()


class Tap:
    def __init__(self):
        self.writes = []
        self.fault, self.at = None, None
        self.refused = {}
        """By kind, or under `status`, the HTTP code with which Kubernetes refuses the operator's writes."""
        self.observers = []
        """Each is called with a write's description just before it happens."""

    def __getstate__(self):
        return self.__dict__ | {"observers": []}

    def write(self, description, carry_out, lost_reply):
        fault = self.fault if len(self.writes) == self.at else None
        self.writes.append(description)
        if fault is Fault.KILLED_BEFORE:
            raise Killed
        for observer in self.observers:
            observer(description)
        result = carry_out()
        if fault is Fault.KILLED_AFTER:
            raise Killed
        if fault is Fault.REPLY_LOST:
            raise lost_reply
        return result


class TappedKube:
    """The operator's `Kube`. Like the real one, it puts what it wrote into the cache."""

    def __init__(self, rig):
        self._rig = rig
        self.get, self.select = rig.kube.get, rig.kube.select
        self.events_about, self.try_status = rig.kube.events_about, rig.kube.try_status

    def create(self, body):
        return self._write("create", body["kind"], body["metadata"]["name"], body)

    def apply(self, body):
        return self._write("apply", body["kind"], body["metadata"]["name"], body)

    def patch(self, kind, namespace, name, changes):
        return self._write("patch", kind.name, name, kind, namespace, name, changes)

    def replace_status(self, kind, namespace, name, uid, status):
        return self._write("replace_status", kind.name, name, kind, namespace, name, uid, status)

    def delete(self, kind, namespace, name, *options):
        return self._write("delete", kind.name, name, kind, namespace, name, *options)

    def _write(self, verb, kind_name, name, *arguments):
        rig = self._rig
        if status := rig.tap.refused.get("status" if verb == "replace_status" else kind_name):
            raise KubeError(status, "an admission policy denied the request")
        result = rig.tap.write(
            (verb, kind_name, name), lambda: getattr(rig.kube, verb)(*arguments), KubeError(0, "timed out")
        )
        if rig.stale is not None:
            bodies = rig.stale.objects.setdefault(kind_name, {})
            bodies.pop(name, None)
            bodies.update({name: rig.kube.all(kind_name)[name]} if name in rig.kube.all(kind_name) else {})
        return result


class Cache:
    """The operator's `Reader`. Like the real caches, it shows each object trimmed."""

    def __init__(self, rig):
        self._rig = rig
        self._trimmed = rig.trimmed

    def get(self, kind, *arguments):
        body = (self._rig.stale or self._rig.kube).get(kind, *arguments)
        return body and self._trim(kind, body)

    def select(self, kind, *arguments):
        return [self._trim(kind, body) for body in (self._rig.stale or self._rig.kube).select(kind, *arguments)]

    def _trim(self, kind, body):
        key = kind.name, body["metadata"]["name"]
        whole, trimmed = self._trimmed.get(key, (None, None))
        if whole is not body:
            trimmed = trim.trimmed(kind, body)
            self._trimmed[key] = body, trimmed
        return trimmed


class TappedTransport(SimulatedTransport):
    def __init__(self, rig):
        super().__init__(rig.world)
        self._rig = rig

    def connect(self, endpoint, credentials):
        return _TappedConnection(super().connect(endpoint, credentials), self._rig)

    def http_post(self, host, port, path, credentials=None, tls=None):
        post = functools.partial(super().http_post, host, port, path, credentials, tls)
        return self._rig.tap.write(("post", path, host), post, errors.ReplyLost("no reply"))

    def transfer_master(self, ip, port, successors):
        transfer = functools.partial(super().transfer_master, ip, port, successors)
        self._rig.tap.write(("handover", ip, ",".join(successors)), transfer, errors.ReplyLost("no reply"))


class _TappedConnection:
    def __init__(self, connection, rig):
        self._connection, self._rig = connection, rig
        self.close = connection.close

    def query(self, sql, *, slow=False):
        text = sql.partition("*/")[2].strip() if sql.startswith("/*") else sql
        if text.upper().startswith(_READS):
            return self._connection.query(sql)
        lost = errors.ReplyLost("no reply")
        return self._rig.tap.write(("sql", text, sql), lambda: self._connection.query(sql), lost)
