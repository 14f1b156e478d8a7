"""The operator's process, started as the chart starts it, and what it uses."""

import time

import psutil

from doris_admin_operator.sandbox import client
from tests.e2e import harness_operator

ACCOUNT = harness_operator.RELEASE
NAMESPACE = harness_operator.SHARED_NAMESPACE


class Operator(harness_operator.Operator):
    def __init__(self, api: client.Client, speed: float) -> None:
        self.started = time.time()
        super().__init__(api, NAMESPACE, [f"--doris-speed={speed}"])
        self._usage = psutil.Process(self.pid)
        self.wait_ready()

    def cpu_seconds(self) -> float:
        times = self._usage.cpu_times()
        return times.user + times.system

    def mebibytes(self) -> float:
        return self._usage.memory_info().rss / 2**20

    def samples(self, metric: str) -> list[float]:
        prefix = f"doris_operator_{metric}"
        lines = (line for line in self.metrics().splitlines() if line.startswith((f"{prefix}{{", f"{prefix} ")))
        return [float(line.rpartition(" ")[2]) for line in lines]

    def passes(self) -> int:
        return int(sum(self.samples("reconciles_total")))
