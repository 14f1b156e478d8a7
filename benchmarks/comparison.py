"""The same work for this operator, an earlier revision of it and the Apache operator, each on a sandbox of its own."""

import compileall
import functools
import subprocess
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from benchmarks import bench, figures, latency, measured
from benchmarks.bench import NAME, Bench
from benchmarks.figures import Figure
from doris_admin_operator.api import kinds
from doris_admin_operator.plan.model.timings import Timings
from doris_admin_operator.sandbox.errors import SandboxError
from tests.e2e import harness_session

_APACHE_REQUESTS_A_CLUSTER = 1144 / 30
"""The target, which stands also where the Apache operator is not at hand."""
_AT_REST_SECONDS = 20


@dataclass(frozen=True, slots=True)
class Cost:
    empty_mebibytes: float
    mebibytes: float
    creating_cpu: float
    creating_requests: int
    resting_cpu: float
    resting_requests: int
    starting_cpu: float
    edit_p95: float


def compare(directory: Path, size: bench.Size, revision: str, apache: Path | None) -> Iterator[Figure]:
    earlier = functools.partial(measured.EarlierOperator, _source_at(revision, directory / "source"))
    starts = {"ours": measured.Operator, revision: earlier}
    if apache:
        starts["Apache"] = functools.partial(measured.ApacheOperator, apache)
    costs = {}
    for number, (name, start) in enumerate(starts.items()):
        with bench.opened(directory / str(number), size, start) as opened:
            costs[name] = cost(opened)
    ours, before, count = costs["ours"], costs[revision], size.compared

    def figure(subject: str, field: str, form: str, most: float | None = None, target: str = "") -> Figure:
        shown = ", ".join(f"{name} {form.format(getattr(each, field))}" for name, each in costs.items())
        if most is None:
            return Figure(subject, shown)
        return Figure(subject, shown, target or form.format(most), getattr(ours, field) <= most)

    half = f"half of {revision}"
    yield figure("memory, empty", "empty_mebibytes", "{:.0f} MiB", 75)
    yield figure(f"memory, {count} clusters", "mebibytes", "{:.0f} MiB", 85)
    yield figure(f"creating {count} clusters: CPU", "creating_cpu", "{:.1f} s", before.creating_cpu / 2, half)
    yield figure("  API requests", "creating_requests", "{:.0f}", count * _APACHE_REQUESTS_A_CLUSTER)
    yield figure("at rest: CPU", "resting_cpu", "{:.1%} of a core")
    yield figure(f"  API requests in {_AT_REST_SECONDS} s", "resting_requests", "{}")
    yield figure("start, until all are seen: CPU", "starting_cpu", "{:.2f} s", before.starting_cpu / 2, half)
    yield figure("edit -> StatefulSet written, p95", "edit_p95", "{:.0f} ms", before.edit_p95 / 2, half)


def cost(opened: Bench) -> Cost:
    operator = opened.restart()
    opened.sleep(3)
    empty = operator.mebibytes()
    creating_cpu, creating_requests = _create(opened)
    mebibytes = operator.mebibytes()
    if not isinstance(operator, measured.ApacheOperator):
        with opened.fast_forward():
            opened.wait_for_rest()
        opened.restart()
        opened.settle()

    operator = opened.restart()
    opened.wait_observed()
    starting_cpu = operator.cpu_seconds()
    opened.sleep(Timings().rest_poll)
    cpu, calls = operator.cpu_seconds(), opened.calls()
    opened.sleep(_AT_REST_SECONDS)
    resting = (operator.cpu_seconds() - cpu) * opened.sandbox.speed / _AT_REST_SECONDS, len(calls.of_operator())
    mebibytes = max(mebibytes, operator.mebibytes())

    _, grown = latency.scale_out(opened, opened.fleet)
    p95 = 1000 * figures.percentile(grown, 0.95)
    return Cost(empty, mebibytes, creating_cpu, creating_requests, *resting, starting_cpu, p95)


def _create(opened: Bench) -> tuple[float, int]:
    """The CPU seconds and the requests from applying the clusters until all are Ready."""
    clusters, operator = [f"doris-{number}" for number in range(opened.size.compared)], opened.operator
    for cluster in clusters:
        opened.prepare(cluster)
    cpu, calls = operator.cpu_seconds(), opened.calls()
    for cluster in clusters:
        opened.create(cluster)
    if isinstance(operator, measured.ApacheOperator):
        _wait_for_apache(opened)
    else:
        opened.wait_ready(clusters)
    return operator.cpu_seconds() - cpu, len(calls.of_operator())


def _wait_for_apache(opened: Bench) -> None:
    """It waits for the FEs' Service to have an address, and never dials it. The sandbox gives Services none."""
    waiting = set(opened.fleet)
    subsets = [{"addresses": [{"ip": "192.0.2.1"}], "ports": [{"port": 9}]}]
    endpoints = {"apiVersion": "v1", "kind": "Endpoints", "metadata": {"name": f"{NAME}-fe-service"}}

    def is_done() -> bool:
        sets = opened.api.items(opened.path(kinds.STATEFUL_SET))
        for cluster in waiting & {
            each["metadata"]["namespace"] for each in sets if each["status"].get("readyReplicas")
        }:
            opened.api.apply(endpoints | {"subsets": subsets}, cluster)
            waiting.remove(cluster)
        statuses = (each.get("status", {}) for each in opened.api.items(opened.path(kinds.DORIS_CLUSTER)))
        parts = (status.get(part, {}) for status in statuses for part in ("feStatus", "beStatus"))
        return all(len(part.get("runningInstances", ())) == 3 for part in parts)

    opened.until("the Apache operator's clusters", is_done, every=1 / opened.sandbox.speed)


def _source_at(revision: str, directory: Path) -> Path:
    archive = subprocess.run(["git", "archive", revision], cwd=harness_session.ROOT, capture_output=True)
    if archive.returncode:
        raise SandboxError(f"--against: this checkout has no revision {revision}. Fetch it, or name another.")
    directory.mkdir(parents=True, exist_ok=True)
    subprocess.run(["tar", "-x", "-C", directory], input=archive.stdout, check=True)
    compileall.compile_dir(directory / "doris_admin_operator", quiet=1)
    return directory
