"""What the operator uses, and how that grows."""

import concurrent.futures
import contextlib
import time
from collections.abc import Iterator
from dataclasses import dataclass

from benchmarks import figures
from benchmarks.bench import NAME, SECRET, Bench
from benchmarks.figures import Figure
from doris_admin_operator.api import kinds
from doris_admin_operator.plan.model.timings import Timings
from doris_admin_operator.runtime.process import timetable
from doris_admin_operator.sandbox.doris import errors
from doris_admin_operator.sandbox.doris.cluster import Cluster
from tests.e2e import harness_manifests as manifests

_ROUND = Timings().rest_poll
_WOKEN_PASSES = 20


@dataclass(frozen=True, slots=True)
class _Use:
    core_percent: float
    mebibytes: float


def rest(bench: Bench) -> Iterator[Figure]:
    """For as long as the slowest poll takes to come round."""
    bench.grow(bench.size.clusters)
    bench.settle()
    passes, calls = bench.operator.passes(), bench.calls()
    use = _use(bench, Timings().health_poll)
    others = calls.of_operator()
    passes = bench.operator.passes() - passes
    yield Figure(f"at rest, {len(bench.fleet)} clusters: passes in a minute", str(passes))
    yield Figure("at rest: calls but watches and the Lease", str(len(others)), "none", not others)
    yield Figure("at rest: CPU", f"{use.core_percent:.1f}% of a core", "under 5%", use.core_percent < 5)
    yield Figure("at rest: memory", f"{use.mebibytes:.0f} MiB", "under 150 MiB", use.mebibytes < 150)


def clusters(bench: Bench) -> Iterator[Figure]:
    """It needs an empty sandbox."""
    empty = _use(bench, _ROUND)
    yield Figure("the empty process", f"{empty.core_percent:.1f}% of a core, {empty.mebibytes:.0f} MiB")
    counts, cpu, memory = (max(bench.size.clusters // 10, 1), bench.size.clusters), [], []
    for count in counts:
        bench.grow(count)
        bench.settle()
        use = _use(bench, 2 * _ROUND)
        cpu.append(10 * (use.core_percent - empty.core_percent))
        memory.append(use.mebibytes - empty.mebibytes)
    subject, linear = f"{counts[0]} -> {counts[1]} clusters", counts[1] / counts[0]
    yield figures.growth(f"{subject}: CPU above empty", *cpu, "ms/s", linear)
    yield figures.growth(f"{subject}: memory above empty", *memory, "MiB", linear)


def backends(bench: Bench) -> Iterator[Figure]:
    """It needs an empty sandbox."""
    empty = _use(bench, 2)
    bench.grow(1)
    counts, cpu, memory = (max(bench.size.backends // 10, 3), bench.size.backends), [], []
    for count in counts:
        with bench.fast_forward():
            bench.scale(bench.fleet[0], count)
        bench.wait_observed()
        cpu.append(1000 * _cpu_seconds_of_a_pass(bench))
        memory.append(bench.operator.mebibytes() - empty.mebibytes)
    subject, linear = f"{counts[0]} -> {counts[1]} backends", counts[1] / counts[0]
    yield figures.growth(f"{subject}: CPU of a pass", *cpu, "ms", linear)
    yield figures.growth(f"{subject}: memory above empty", *memory, "MiB", linear)


def unrelated(bench: Bench) -> Iterator[Figure]:
    """They go into the first cluster's own namespace, where no choice of namespaces could leave them out."""
    bench.grow(bench.size.clusters)
    cluster, count = bench.fleet[0], bench.size.unrelated
    before = _mebibytes_after_a_restart(bench)
    with concurrent.futures.ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda body: bench.api.create(body, cluster), _strangers(count)))
    as_they_come = bench.operator.mebibytes()
    for when, after in ("as they come", as_they_come), ("after a restart", _mebibytes_after_a_restart(bench)):
        more = 100 * (after / before - 1)
        change = f"{before:.0f} -> {after:.0f} MiB, {more:+.1f}%"
        yield Figure(f"{count} pods and {count} Secrets, {when}", change, "under +10%", more < 10)

    started = time.monotonic()
    bench.api.apply(manifests.auth_secret(SECRET, "root", "second"), cluster)
    bench.until("the new password", lambda: bench.in_doris(cluster, lambda doris: _accepts(doris, "second")), 0.01)
    yield Figure(
        "  own Secret changes -> Doris has the password", f"{time.monotonic() - started:.2f} s", "noticed", True
    )


def _use(bench: Bench, doris_seconds: float) -> _Use:
    operator = bench.operator
    bench.sleep(1)  # kopf goes on starting after the caches are full.
    started, cpu, sizes = time.monotonic(), operator.cpu_seconds(), []
    for _ in range(int(doris_seconds)):
        bench.sleep(1)
        sizes.append(operator.mebibytes())
    return _Use(100 * (operator.cpu_seconds() - cpu) / (time.monotonic() - started), max(sizes))


def _cpu_seconds_of_a_pass(bench: Bench) -> float:
    """One pass in ten seconds is too little to measure, so changes to a pod cause more."""
    operator, pod = bench.operator, bench.path(kinds.POD, bench.fleet[0], f"{NAME}-be-0")
    bench.sleep(2)
    passes, cpu = operator.passes(), operator.cpu_seconds()
    for _ in range(_WOKEN_PASSES):
        bench.api.patch(pod, {"metadata": {"annotations": {"touched": str(time.time())}}})
        bench.sleep(2 * timetable.PACE_SECONDS)
    cpu = operator.cpu_seconds() - cpu
    return cpu / bench.until("a pass", lambda: operator.passes() - passes)


def _mebibytes_after_a_restart(bench: Bench) -> float:
    bench.restart()
    bench.wait_observed()
    return _use(bench, _ROUND).mebibytes


def _strangers(count: int) -> Iterator[kinds.Object]:
    spec = {"containers": [{"name": "web", "image": "nginx"}]}
    for number in range(count):
        metadata = {"name": f"web-{number}", "labels": {"app": "web"}}
        yield {"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec}
        yield manifests.secret(f"web-{number}", {"token": "x" * 2048})


def _accepts(doris: Cluster, password: str) -> bool:
    with contextlib.suppress(errors.SqlError), doris.world.login(doris.master.launch.ip, 9030, "root", password):
        return True
    return False
