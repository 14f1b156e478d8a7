"""Takes one history again, and prints its steps, the operator's writes and each change of pods and of Ready."""

import argparse
import json
import logging
import sys
from pathlib import Path

from tests.proof import histories, wide_histories


class Logged:
    """Mixed into a history's machine."""

    logged_writes, seen = 0, None

    def say(self, text):
        print(f"{self.cluster.world.now - self.cluster.world.epoch if self.cluster else 0:6.0f}  {text}")

    def take(self, method, arguments):
        self.say(f"STEP {method.__name__} {arguments}")
        super().take(method, arguments)

    def end(self):
        self.say("END: the faults stop")
        return super().end()

    def tick(self):
        try:
            super().tick()
        finally:
            self.log()

    def log(self):
        cluster, before = self.cluster, self.seen or {}
        actions = cluster.actions()
        for write in actions[self.logged_writes :]:
            self.say("  > " + " ".join(write[: 2 if write[0] == "sql" else 3])[:200])
        self.logged_writes, self.seen = len(actions), dict(self.facts())
        for name in sorted(before.keys() | self.seen.keys()):
            if before.get(name) != self.seen.get(name):
                self.say(f"  {name}: {self.seen.get(name, 'gone')}")

    def facts(self):
        cluster = self.cluster
        for name, pod in cluster.kube.all("Pod").items():
            process, meta = cluster.process(name), pod["metadata"]
            state = "stopping" if "deletionTimestamp" in meta else "serving" if process and process.ready else "down"
            yield name, f"{state} {pod['spec']['containers'][0]['image'].rpartition(':')[2]} {meta['uid']}"
        for name, budget in cluster.kube.all("PodDisruptionBudget").items():
            yield f"budget {name}", {key: value for key, value in budget["spec"].items() if key.endswith("vailable")}
        for key in {cluster.key, *cluster.resources}:
            with cluster.about(key):
                if ready := cluster.condition("Ready"):
                    yield f"Ready of {key.name}", f"{ready['status']} {ready['reason']}: {ready['message'][:200]}"
        yield "master", cluster.master()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("history", help="a line that a survey printed, its steps, or a name in found_histories.json")
    parser.add_argument("--without", nargs="+", default=(), metavar="NAME", help="wide steps or checks to leave out")
    options = parser.parse_args()
    found = json.loads(Path(__file__).with_name("found_histories.json").read_text())
    given = found.get(options.history) or json.loads(options.history)
    steps = given["steps"] if isinstance(given, dict) else given
    machine = wide_histories.WideHistory if steps[0][1]["start"] in wide_histories.STARTS else histories.History
    history = type("Replayed", (Logged, machine), {"without": frozenset(options.without)})()
    logging.disable(logging.WARNING)
    try:
        for name, arguments in steps:
            getattr(history, name)(**arguments)
        print(f"It ends {history.end()}.")
    except AssertionError as error:
        print(f"It fails: {error}")
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
