"""A very large fleet at rest."""

import gc
import time
from collections.abc import Iterator

import click
import yaml

from benchmarks import measured
from benchmarks.bench import Bench
from benchmarks.figures import Figure
from doris_admin_operator.api.checks import quantity
from doris_admin_operator.plan.model.timings import Timings
from tests.e2e import harness_operator, harness_session

_BATCH = 100
_SPEED = 5


def fleet(bench: Bench) -> Iterator[Figure]:
    """It needs an empty sandbox."""
    bring_up(bench)
    yield from at_rest(bench)


def bring_up(bench: Bench) -> None:
    """In batches, each with an operator of its own. On a fast clock, one would do nothing but poll the others."""
    bench.sandbox.speed = _SPEED * bench.size.speed
    for batch, first in enumerate(range(0, bench.size.fleet, _BATCH)):
        clusters = [f"doris-{batch}-{number}" for number in range(first, min(first + _BATCH, bench.size.fleet))]
        bench.use(measured.Operator(bench.api, bench.sandbox.speed, f"--namespace=doris-{batch}-*"))
        for cluster in clusters:
            bench.prepare(cluster)
            bench.create(cluster)
        bench.wait_ready(clusters)
        bench.stop()
        for cluster in clusters:
            bench.seed(cluster)
        gc.freeze()
        click.echo(f"({len(bench.fleet)} clusters are up)", err=True)
    bench.restart()
    bench.settle()
    bench.stop()


def at_rest(bench: Bench) -> Iterator[Figure]:
    operator, count, minute = bench.restart(), len(bench.fleet), Timings().health_poll
    bench.wait_observed()
    yield Figure(f"restart: all {count} clusters observed", f"{time.time() - operator.started:.0f} s")
    bench.sleep(minute / 2)
    passes, calls = operator.passes(), bench.calls()
    cpu, started = operator.cpu_seconds(), time.monotonic()
    bench.sleep(minute)
    share = (operator.cpu_seconds() - cpu) / (time.monotonic() - started)
    others, cpu = calls.of_operator(), operator.cpu_seconds()
    passes = operator.passes() - passes
    scrape, peak, limit = operator.cpu_seconds() - cpu, operator.peak_mebibytes(), _limit_mebibytes()
    yield Figure(f"at rest, {count} clusters: passes in a minute", str(passes))
    yield Figure("  calls but watches and the Lease", str(len(others)), "none", not others)
    yield Figure("  CPU", f"{share:.0%} of a core", "20%", share <= 0.2)
    yield Figure("  memory at its highest since the start", f"{peak:.0f} MiB", f"{limit:.0f} MiB", peak < limit)
    yield Figure("  CPU of one scrape", f"{scrape:.1f} s")


def _limit_mebibytes() -> float:
    values = yaml.safe_load((harness_session.ROOT / "charts" / harness_operator.RELEASE / "values.yaml").read_text())
    return float(quantity.parse(values["resources"]["limits"]["memory"])) / 2**20
