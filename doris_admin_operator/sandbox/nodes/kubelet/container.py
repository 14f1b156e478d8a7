"""One container's life: pull, start, probes, exit, back-off and stop."""

import enum
import math
import re

from doris_admin_operator.sandbox.doris.state.processes import Process
from doris_admin_operator.sandbox.nodes import images, machine, network, storage, view
from doris_admin_operator.sandbox.nodes.kubelet import probes
from doris_admin_operator.sandbox.nodes.ports import Object
from doris_admin_operator.sandbox.nodes.scripts import base, catalogue

KILLED = 137
_FIRST_BACK_OFF, _LONGEST_BACK_OFF, _FORGIVEN_AFTER = 10, 300, 600


class Kind(enum.Enum):
    DORIS = enum.auto()
    INIT = enum.auto()
    SIDECAR = enum.auto()
    """Also a native one. It idles and passes its probes, unless its command ends in `exit N`."""


class Container:
    def __init__(self, host: machine.Machine, spec: Object, kind: Kind) -> None:
        self.spec = spec
        self.kind = kind
        self.is_init = kind is Kind.INIT
        self.program: base.Program | None = None
        self.finished = False
        """It will not run again."""
        self._machine = host
        self._state: Object = {"waiting": {"reason": "PodInitializing" if self.is_init else "ContainerCreating"}}
        self._last_state: Object = {}
        self._starts = 0
        self._back_off = 0
        self._due = self._started_at = 0.0
        self._kill_at = math.inf
        self._stopping = False
        self._probed_as: tuple[bool, ...] = ()
        self._reset_probes()

    @property
    def process(self) -> Process | None:
        return self.program.process if self.program else None

    @property
    def ready(self) -> bool:
        if self.is_init:
            return self.finished
        return self.program is not None and self._startup.passing and self._readiness.passing

    @property
    def lets_next_start(self) -> bool:
        """Whether it is done, as an init container, or has started, as a native sidecar."""
        return self.finished or (self.kind is Kind.SIDECAR and self.program is not None)

    @property
    def next_step(self) -> float:
        """When it has something to do, if its process stays as it is."""
        if self.program is None:
            return math.inf if self.finished else self._due
        waits = [probe.due for probe in self._active_probes() if not probe.confirmed]
        return min(self._kill_at, self._due if self.program.busy else math.inf, *waits)

    def is_disturbed(self) -> bool:
        """Whether its process has changed since the last step. At rest, this is all that a container costs."""
        process = self.process
        return process is not None and (process.running, process.ready) != self._probed_as

    def step(self, endpoint: network.Endpoint, empty_dirs: dict[str, storage.Disk]) -> None:
        try:
            if self.program is None and not self.finished and self._machine.world.now >= self._due:
                self._start(endpoint, empty_dirs)
            if self.program is not None:
                self._run(self.program)
        except base.Exit as ending:
            self.end(ending.code, ending.message)

    def stop(self, grace: float, *, for_good: bool) -> None:
        """Runs the preStop hook, and kills what is left after `grace` seconds."""
        self._stopping |= for_good
        if self.program is None:
            self.finished |= for_good
        elif not self.program.ignores_sigterm:
            self.end(0)
        else:
            first_call = self._kill_at == math.inf
            self._kill_at = min(self._kill_at, self._machine.world.now + grace)
            if first_call and self.program.process and catalogue.has_stop_hook(self.program.view):
                self._machine.world.stop(self.program.process, graceful=True)

    def end(self, code: int, message: str = "") -> None:
        """Records an exit. What was on no volume is lost."""
        world = self._machine.world
        if "running" not in self._state:
            return
        if self.program:
            if self.program.process and self.program.process.running:
                world.stop(self.program.process, graceful=False)
            self.program.view.layer.wipe(world)
        reason = {0: "Completed", catalogue.START_ERROR: "StartError"}.get(code, "Error")
        ended = {**self._state["running"], "finishedAt": self._machine.timestamp, "exitCode": code, "reason": reason}
        terminated = {"terminated": {**ended, "message": message} if message else ended}
        self.program, self._kill_at = None, math.inf
        if self._stopping or (self.is_init and code == 0):
            self.finished, self._state = True, terminated
            return
        if world.now - self._started_at >= _FORGIVEN_AFTER:
            self._back_off = 0
        self._state = self._last_state = terminated
        if self._back_off:
            self._wait(
                "CrashLoopBackOff", f"back-off {self._back_off}s restarting failed container={self.spec['name']}"
            )
        self._delay()

    def change(self, spec: Object, grace: float) -> None:
        """Restarts the container if its image has changed. Nothing else of a live pod's containers can."""
        if spec["image"] != self.spec["image"]:
            self.spec, self._back_off, self._due = spec, 0, 0.0
            self.stop(grace, for_good=False)

    def status(self) -> Object:
        return {
            "name": self.spec["name"],
            "image": self.spec["image"],
            "imageID": "",
            "ready": self.ready,
            "started": self.program is not None and self._startup.passing,
            "restartCount": max(self._starts - 1, 0),
            "state": self._state,
            "lastState": self._last_state,
        }

    def _start(self, endpoint: network.Endpoint, empty_dirs: dict[str, storage.Disk]) -> None:
        image, now = self.spec["image"], self._machine.world.now
        if images.runs_doris(self.spec) and not images.read(image).is_release:
            if self._back_off:
                self._wait("ImagePullBackOff", f'Back-off pulling image "{image}"')
            else:
                self._wait("ErrImagePull", f'failed to pull image "{image}": not found')
            self._delay()
            self._due = max(self._due, now + base.RETRY_SECONDS)
            return
        try:
            seen = view.View(self._machine, endpoint, self.spec, empty_dirs)
        except view.Missing as error:
            self._wait("CreateContainerConfigError", str(error))
            self._due = now + base.RETRY_SECONDS
            return
        self._starts += 1
        self._state, self._started_at = {"running": {"startedAt": self._machine.timestamp}}, now
        self._reset_probes()
        self.program = _sidecar(seen) if self.kind is Kind.SIDECAR else catalogue.start(seen, is_init=self.is_init)

    def _run(self, program: base.Program) -> None:
        now = self._machine.world.now
        if now >= self._kill_at:
            raise base.Exit(KILLED)
        if program.busy and now >= self._due:
            self._due = now + base.RETRY_SECONDS
            program.step()
        if process := program.process:
            if not process.running:
                raise base.Exit(process.exit_code or 0, process.exit_reason or "")
            if self.is_disturbed():
                self._probed_as = (process.running, process.ready)
                self._liveness.confirmed = self._readiness.confirmed = False
        self._probe(program)

    def _probe(self, program: base.Program) -> None:
        self._startup.run_if_due(program)
        for probe in self._active_probes():
            probe.run_if_due(program)
        if self._kill_at == math.inf and (self._startup.gave_up or self._liveness.gave_up):
            self.stop(program.view.endpoint.pod["spec"].get("terminationGracePeriodSeconds", 30), for_good=False)

    def _active_probes(self) -> tuple[probes.Probe, ...]:
        return (self._liveness, self._readiness) if self._startup.passing else (self._startup,)

    def _reset_probes(self) -> None:
        now = self._machine.world.now
        self._probed_as = ()
        probed = {} if self.kind is Kind.SIDECAR else self.spec
        self._startup = probes.of(probed, "startupProbe", now)
        self._liveness = probes.of(probed, "livenessProbe", now)
        self._readiness = probes.of(probed, "readinessProbe", now)

    def _wait(self, reason: str, message: str) -> None:
        self._state = {"waiting": {"reason": reason, "message": message}}

    def _delay(self) -> None:
        """Puts off the next start. The first retry is at once, as with a real kubelet."""
        self._due = self._machine.world.now + self._back_off
        self._back_off = min(max(2 * self._back_off, _FIRST_BACK_OFF), _LONGEST_BACK_OFF)


def _sidecar(seen: view.View) -> base.Program:
    if exits := re.search(r"(?:^|; *)exit (\d+)$", " ".join(seen.argv[-1:]).strip()):
        raise base.Exit(int(exits[1]))
    return base.Program(seen)
