"""Hours of edits and faults, after which the operator must be no larger than it was."""

import collections
import contextlib
import itertools
import random
import statistics
import time
from collections.abc import Callable, Iterator

import click

from benchmarks.bench import NAME, SECRET, Bench
from benchmarks.figures import Figure
from doris_admin_operator.api import kinds, names
from doris_admin_operator.plan.model import last_status
from doris_admin_operator.sandbox.errors import SandboxError
from tests.backups import samples as backups
from tests.declared import samples as declared
from tests.e2e import harness_manifests as manifests

_CLUSTERS = 4
_TURNS_BETWEEN_OUTAGES = 40
_SECONDS_TO_NOTICE = 60
"""On Doris's clock, so that status tells of the last turns' faults."""
_PARTS = 6
_ALLOWED_GROWTH = 0.05


class _Mischief:
    """What happens to the clusters. Each takes the name of one."""

    def __init__(self, bench: Bench) -> None:
        self._bench, self._api = bench, bench.api
        self._random, self._serial = random.Random(0), itertools.count(_CLUSTERS)
        self.done: collections.Counter[str] = collections.Counter()
        self._kinds: list[Callable[[str], None]] = [
            *(self.scale, self.scale, self.restart, self.rotate_password, self.declare_user, self.back_up),
            *(self.kill_pod, self.hang_frontend, self.replace_cluster),
        ]
        bench.sandbox.world.faults.storage_keys = {backups.ACCESS_KEY: backups.SECRET_KEY}

    def once(self) -> None:
        act = self._random.choice(self._kinds)
        act(self._random.choice(self._bench.fleet))
        self.done[act.__name__] += 1

    def scale(self, cluster: str) -> None:
        self._bench.scale(cluster, self._random.randint(3, 5))

    def restart(self, cluster: str) -> None:
        asked = {names.RESTART_PREFIX + self._random.choice(["fe", "be"]): str(next(self._serial))}
        self._api.patch(self._bench.path(kinds.DORIS_CLUSTER, cluster, NAME), {"metadata": {"annotations": asked}})

    def rotate_password(self, cluster: str) -> None:
        self._api.apply(manifests.auth_secret(SECRET, "root", f"password-{next(self._serial)}"), cluster)

    def declare_user(self, cluster: str) -> None:
        self._replace(kinds.USER, cluster, declared.user(f"user{next(self._serial)}", grants=[declared.READS_SALES]))

    def back_up(self, cluster: str) -> None:
        self._api.apply(backups.keys(), cluster)
        self._replace(kinds.BACKUP, cluster, backups.backup(f"backup-{next(self._serial)}"))

    def kill_pod(self, cluster: str) -> None:
        pod = f"{NAME}-{self._random.choice(['fe', 'be'])}-{self._random.randrange(3)}"
        with contextlib.suppress(SandboxError):  # It is being restarted.
            self._bench.sandbox.call(lambda nodes: nodes.kill(cluster, pod))

    def hang_frontend(self, cluster: str) -> None:
        pod = f"{NAME}-fe-{self._random.randrange(3)}"
        with contextlib.suppress(SandboxError):
            self._bench.sandbox.call(lambda nodes: nodes.hang(cluster, pod))

    def replace_cluster(self, cluster: str) -> None:
        """With one in a new namespace, so that whatever is kept by name would pile up."""
        bench, successor = self._bench, f"doris-{next(self._serial)}"
        self.done["lost"] += bench.lost(cluster)
        bench.fleet.remove(cluster)
        self._api.delete(f"/api/v1/namespaces/{cluster}")
        bench.sandbox.call(lambda nodes: nodes.retire(cluster))
        bench.prepare(successor)
        bench.create(successor)
        bench.wait_ready([successor])
        bench.seed(successor)

    def delete_hung_frontends(self, cluster: str) -> None:
        """What the manual asks of a person when the quorum is lost: the operator restarts none of them then."""
        for pod in (f"{NAME}-fe-{ordinal}" for ordinal in range(3)):
            process = self._bench.sandbox.call(lambda nodes, pod=pod: nodes.process(cluster, pod))
            if process and process.hung:
                self._api.delete(f"/api/v1/namespaces/{cluster}/pods/{pod}")

    def _replace(self, kind: kinds.Kind, cluster: str, body: kinds.Object) -> None:
        self._api.delete(self._bench.path(kind, cluster))
        self._api.create(body, cluster)


def _has_lost_quorum(bench: Bench, cluster: str) -> bool:
    """Waits until status says so or is Ready. Quick turns can hang an FE before another has been restarted."""

    def verdict() -> str | None:
        resource = bench.api.request("GET", bench.path(kinds.DORIS_CLUSTER, cluster, NAME))
        reason = last_status.condition(resource, "Ready")["reason"]
        return reason if reason in ("Ready", "QuorumLost") else None

    return bench.until(f"{cluster} to be Ready or to have lost its quorum", verdict) == "QuorumLost"


def soak(bench: Bench) -> Iterator[Figure]:
    """It needs an empty sandbox. The last sixth of the time is compared with the second, once all code has run."""
    bench.grow(_CLUSTERS)
    operator, mischief, samples = bench.restart(3 * bench.size.speed), _Mischief(bench), []
    turns = bench.size.turns
    started, turn_seconds = time.monotonic(), 60 * bench.size.minutes / turns
    for turn in range(1, turns + 1):
        mischief.once()
        if turn % _TURNS_BETWEEN_OUTAGES == _TURNS_BETWEEN_OUTAGES // 2:
            with bench.sandbox.plane.without_api_server():
                time.sleep(turn_seconds / 2)
            mischief.done["kill_api_server"] += 1
        time.sleep(max(started + turn * turn_seconds - time.monotonic(), 0))
        samples.append((operator.mebibytes(), operator.threads(), operator.sockets()))
        if turn % _TURNS_BETWEEN_OUTAGES == 0:
            click.echo(f"(turn {turn} of {turns}: MiB, threads, sockets: {samples[-1]})", err=True)
    lost = mischief.done.pop("lost", 0)
    done = ", ".join(f"{count} {name.replace('_', ' ')}" for name, count in mischief.done.most_common())
    yield Figure(f"soak of {(time.monotonic() - started) / 60:.0f} minutes", done)
    part = turns // _PARTS
    for name, series in zip(("memory in MiB", "threads", "sockets and files"), zip(*samples, strict=True), strict=True):
        medians = [statistics.median(series[first : first + part]) for first in range(0, part * _PARTS, part)]
        is_flat = medians[-1] <= medians[1] * (1 + _ALLOWED_GROWTH)
        yield Figure(f"  {name}, by sixths", " ".join(f"{each:.1f}" for each in medians), "flat, within 5%", is_flat)
    bench.sleep(_SECONDS_TO_NOTICE)
    without_quorum = [cluster for cluster in bench.fleet if _has_lost_quorum(bench, cluster)]
    for cluster in without_quorum:
        mischief.delete_hung_frontends(cluster)
    yield Figure("  clusters left with no quorum, for a person", str(len(without_quorum)))
    bench.wait_ready(bench.fleet)
    lost += sum(map(bench.lost, bench.fleet))
    yield Figure("  tablets and loads lost, with all Ready at the end", str(lost), "none", not lost)
