"""A container's startup, liveness and readiness probes."""

import json
import posixpath
import re
from dataclasses import dataclass

from doris_admin_operator.sandbox.doris import errors
from doris_admin_operator.sandbox.nodes import network
from doris_admin_operator.sandbox.nodes.ports import Object
from doris_admin_operator.sandbox.nodes.scripts import base

_CURL = re.compile(r"\bcurl\b.*https?://[^/\s]+:(\d+)(/[^\s\"';]*)")


@dataclass(eq=False)
class Probe:
    spec: Object
    due: float
    passing: bool
    failures: int = 0
    confirmed: bool = False
    """It passed on the process as that now is, and so need not run until something changes."""

    @property
    def gave_up(self) -> bool:
        return bool(self.failures >= self.spec.get("failureThreshold", 3))

    def run_if_due(self, program: base.Program) -> None:
        now = program.world.now
        if self.confirmed or now < self.due:
            return
        self.due = now + self.spec.get("periodSeconds", 10)
        self.confirmed = _passes(self.spec, program)
        self.failures = 0 if self.confirmed else self.failures + 1
        self.passing = self.confirmed or (self.passing and not self.gave_up)


def of(container: Object, name: str, now: float) -> Probe:
    """Returns the container's probe of that name. One that it does not have always passes."""
    spec = container.get(name)
    if not spec:
        return Probe({}, now, passing=True, confirmed=True)
    return Probe(spec, now + spec.get("initialDelaySeconds", 0), passing=name == "livenessProbe")


def _passes(spec: Object, program: base.Program) -> bool:
    if not spec or not isinstance(program, base.Script):
        return True
    if "exec" in spec:
        return _command_passes(spec["exec"]["command"], program)
    action = spec.get("httpGet") or spec.get("tcpSocket") or {}
    port = network.container_port(program.view.container, action.get("port", 0))
    if not port:
        return False
    return _get(program, port, action.get("path", "/")) is not None if "httpGet" in spec else program.listens(port)


def _command_passes(command: list[str], script: base.Script) -> bool:
    if curl := _CURL.search(" ".join(command)):
        resolves = "hostname -f" not in command[-1] or script.world.resolve(script.view.endpoint.host) is not None
        return resolves and _get(script, int(curl[1]), curl[2]) is not None
    program, argument, *_ = [*command, ""]
    if not script.view.image.holds(program):
        return False
    name = posixpath.basename(program)
    if name == "broker_is_alive.sh":
        return argument.isdecimal() and script.listens(int(argument))
    if name != f"{script.component}_disaggregated_probe.sh":
        return False
    if argument != "ready" or script.component == "ms":
        return script.listens(script.port(script.debug_port))
    body = _get(script, script.port("http_port" if script.component == "fe" else "webserver_port"), "/api/health")
    return body is not None and (script.component != "fe" or json.loads(body).get("code") == 0)


def _get(script: base.Script, port: int, path: str) -> str | None:
    """The body of a successful answer."""
    try:
        status, body = script.world.http_get(script.view.endpoint.ip, port, path, auth=None)
    except errors.Unreachable:
        return None
    return str(body) if 200 <= status < 400 else None
