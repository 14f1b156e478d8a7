"""`sandbox --demo`: a scale-in, an edit that is refused, and the audit trail."""

import json
import shlex
import textwrap
import time
from collections.abc import Iterator

from rich import console, progress

from doris_admin_operator.api import kinds
from doris_admin_operator.api.cluster import status
from doris_admin_operator.cli import playground
from doris_admin_operator.runtime.reconcile import audit
from doris_admin_operator.sandbox.errors import SandboxError

_SAFE_REPLICAS, _UNSAFE_REPLICAS = 3, 2
_POLL_SECONDS = 0.2
_PATIENCE_SECONDS = 300
_PATIENCE_DORIS_SECONDS = 1800
_PERCENT_A_LINE = 20


def play(ground: playground.Playground) -> None:
    demo = _Demo(ground)
    demo.deploy()
    demo.scale_in()
    demo.ask_too_much()
    demo.show_audit()
    demo.count_harm()


class _Demo:
    def __init__(self, ground: playground.Playground) -> None:
        assert ground.example
        self._ground = ground
        self._key = ground.example
        self._console = console.Console(markup=False, highlight=False, emoji=False)

    def deploy(self) -> None:
        self._heading("1. Deploy examples/doriscluster.yaml. Kubernetes is real; the nodes and Doris are simulated.")
        self._wait_ready()
        self._say(f"Doris holds {self._ground.fill(self._key)}.")
        self._kubectl("get", "doriscluster", self._key.name)

    def scale_in(self) -> None:
        self._heading(f"2. Scale in to {_SAFE_REPLICAS} backends. Their tablets move before any pod goes.")
        self._set_backends(_SAFE_REPLICAS)
        columns = (progress.TextColumn("  Draining"), progress.BarColumn(), progress.TextColumn("{task.description}"))
        with progress.Progress(*columns, console=self._console, disable=not self._console.is_terminal) as bar:
            task, printed = bar.add_task("", total=100), -1
            for seen in self._statuses("the scale-in"):
                if _is_ready(seen):
                    break
                if drain := seen.be_status and seen.be_status.drain:
                    line = f"{drain.percent}%, {drain.tablets_left} of {drain.tablets_at_start} tablet replicas left"
                    bar.update(task, completed=drain.percent, description=line)
                    if not self._console.is_terminal and drain.percent // _PERCENT_A_LINE > printed:
                        printed = drain.percent // _PERCENT_A_LINE
                        self._say(f"Draining: {line}")
            bar.update(task, completed=100, description="done")
        self._kubectl("get", "pods")

    def ask_too_much(self) -> None:
        self._heading(f"3. Ask for {_UNSAFE_REPLICAS} backends, though the tables have 3 replicas.")
        self._set_backends(_UNSAFE_REPLICAS)
        for seen in self._statuses("the edit to be held"):
            if holds := [hold for hold in seen.holds or () if not hold.waiting]:
                self._say(f"Held by {holds[0].guard}: {holds[0].message}", "yellow")
                break
        self._set_backends(_SAFE_REPLICAS)
        self._wait_ready()
        self._kubectl("get", "doriscluster", self._key.name)

    def show_audit(self) -> None:
        name = self._key.companion("audit")
        self._heading(f"4. Every statement that changed Doris is in the audit trail, ConfigMap {name}.")
        for record in audit.history(self._ground.read(kinds.CONFIG_MAP, name)):
            author = f"  (edit by {record.field_manager})" if record.field_manager else ""
            self._say(f"{record.time}  {record.reason}  {record.outcome}{author}")
            self._say(record.sql or record.message, "cyan", indent=4)

    def count_harm(self) -> None:
        harm = self._ground.sandbox.call(lambda nodes: nodes.world.harm(self._key.namespace))
        summary = (
            f"{harm.tablets_lost} tablets lost, {harm.tablets_unavailable} unavailable, {harm.loads_lost} loads lost"
        )
        if harm.tablets_lost or harm.tablets_unavailable or harm.loads_lost:
            raise SandboxError(f"The simulator counted harm: {summary}.")
        self._heading(f"The simulator counted {summary}.")

    def _wait_ready(self) -> None:
        with self._console.status("Waiting for Ready"):
            for seen in self._statuses("the cluster to be Ready"):
                if _is_ready(seen):
                    return

    def _statuses(self, awaited: str) -> Iterator[status.DorisClusterStatus]:
        patience = max(_PATIENCE_SECONDS, _PATIENCE_DORIS_SECONDS / self._ground.sandbox.speed)
        deadline = time.monotonic() + patience
        while True:
            self._ground.check()
            seen = self._ground.status(self._key)
            yield status.DorisClusterStatus.model_validate(seen)
            if time.monotonic() > deadline:
                raise SandboxError(f"Waited {patience:.0f} s for {awaited}. The status: {json.dumps(seen)}")
            time.sleep(_POLL_SECONDS)

    def _set_backends(self, replicas: int) -> None:
        patch = json.dumps({"spec": {"beSpec": {"replicas": replicas}}}, separators=(",", ":"))
        self._kubectl("patch", "doriscluster", self._key.name, "--type", "merge", "-p", patch)

    def _kubectl(self, *arguments: str) -> None:
        self._console.print(f"  $ kubectl {shlex.join(arguments)}", style="green", soft_wrap=True)
        for line in self._ground.sandbox.client.kubectl(*arguments).stdout.splitlines():
            self._console.print(f"  {line}", soft_wrap=True)

    def _heading(self, line: str) -> None:
        self._console.print(f"\n{line}", style="bold", soft_wrap=True)

    def _say(self, line: str, style: str = "", indent: int = 2) -> None:
        margin, width = " " * indent, self._console.width
        folded = textwrap.fill(line, width, initial_indent=margin, subsequent_indent=margin, break_on_hyphens=False)
        self._console.print(folded, style=style, soft_wrap=True)


def _is_ready(seen: status.DorisClusterStatus) -> bool:
    return any(each.type == "Ready" and each.status == "True" for each in seen.conditions or ())
