"""Random histories: edits, faults and a DBA's own statements in any order, with the promises checked throughout.

`tests.proof.survey` runs more of them than the test suite does.
"""

import contextlib
import functools
import sys

import hypothesis
from hypothesis import stateful
from hypothesis import strategies as st

from doris_admin_operator.api import kinds, names
from doris_admin_operator.sandbox import errors as sandbox_errors
from doris_admin_operator.sandbox.doris import errors as doris_errors
from tests.proof import clusters, promises, wiring
from tests.proof.history import losses
from tests.proof.kubernetes import NAMESPACE

TABLES = ({"buckets": 4, "tablet_bytes": 2**26},)
STARTS = {
    "integrated": lambda: clusters.integrated(fe=3, be={"replicas": 4, "deleteDrainedVolumes": True}, tables=TABLES),
    "five followers, idle": lambda: clusters.integrated(
        fe={"replicas": 5, "electionNumber": 5}, be=3, cn=1, tables=TABLES, writing=False
    ),
    "decoupled": lambda: clusters.decoupled(fe={"replicas": 3, "electionNumber": 3}, groups={"cg1": 3}),
}
UNSEEN_SECONDS = 45
"""A fault can be hidden from the operator for this long, by heartbeats and probes."""
GIVEN_UP_SECONDS = 150

picks = st.integers(0, 11)
pauses = st.sampled_from([5, 10, 20, 45, 120])


def step(declare=stateful.rule, **strategies):
    """A rule that passes through `take`, so that a history can be written down and taken again."""

    def decorate(method):
        @functools.wraps(method)
        def rule(history, **arguments):
            history.take(method, arguments)

        return declare(**strategies)(rule)

    return decorate


class History(stateful.RuleBasedStateMachine):
    cluster = None

    def take(self, method, arguments):
        method(self, **arguments)

    @step(stateful.initialize, start=st.sampled_from(sorted(STARTS)), elections=st.integers(0, 3))
    def start(self, start, elections):
        self.begin(STARTS[start](), "cg1" if start == "decoupled" else "be", elections)

    def begin(self, cluster, storing, elections):
        self.cluster, self.storing = cluster, storing
        cluster.world.random.seed(elections)
        # Otherwise the last address wins, which is the worst outcome for every scale-in.
        cluster.world.faults.followers_differ = elections > 1
        self.losses = losses.Losses(cluster)
        self.last_fault = self.unwatched_at = float("-inf")
        self.down_since, self.kept_down, self.taken_by_faults, self.drained_by_hand = {}, set(), set(), set()
        self.evicted_while_down, self.hung_while_stopped, self.edits, self.has_failed = set(), set(), 0, False
        self.watch()

    def branch(self):
        """A function that returns a copy of this moment."""
        machine = type(self)
        of_hypothesis = vars(machine()).keys()
        # Copied with the cluster, since they refer to its volumes and processes.
        self.cluster.notes = {name: value for name, value in vars(self).items() if name not in of_hypothesis}
        resume_cluster = self.cluster.branch()

        def resume():
            history = machine()
            vars(history).update(resume_cluster().notes)
            history.watch()
            return history

        return resume

    def watch(self):
        promises.watch(self.cluster)
        self.cluster.tap.observers.append(self.note_replacement)

    # Edits

    @step(replicas=st.integers(0, 6), pause=pauses)
    def scale_backends(self, replicas, pause):
        self.cluster.scale(self.storing, replicas)
        self.run(pause)

    @step(replicas=st.integers(1, 5), followers=st.sampled_from([3, 5]), pause=pauses)
    def scale_frontends(self, replicas, followers, pause):
        self.cluster.edit("fe", replicas=replicas, electionNumber=min(followers, replicas))
        self.run(pause)

    @step(followers=st.integers(1, 2), pause=pauses)
    def keep_fewer_than_three_followers(self, followers, pause):
        self.cluster.edit("fe", replicas=followers, electionNumber=followers, allowQuorumBelowThree=True)
        self.run(pause)

    @step(version=st.sampled_from(["3.0.8", "3.0.9", "3.0.9-broken"]), fe=st.booleans(), pause=pauses)
    def change_image(self, version, fe, pause):
        self.cluster.upgrade(version, "fe" if fe else self.storing)
        self.run(pause)

    @step(pick=picks, pause=pauses)
    def ask_for_a_replacement(self, pick, pause):
        self.edits += 1
        self.cluster.annotate(names.REPLACE, f"{self.pod(pick)}@{self.edits}")
        self.run(pause)

    @step(pause=pauses)
    def hibernate_or_wake(self, pause):
        self.cluster.patch({"hibernate": not self.cluster.body()["spec"].get("hibernate")})
        self.run(pause)

    @step(pause=pauses)
    def pause_or_resume(self, pause):
        is_paused = names.PAUSED in self.cluster.body()["metadata"].get("annotations", {})
        self.cluster.annotate(names.PAUSED, None if is_paused else "true")
        self.run(pause)

    # Faults

    @step(pick=picks, how=st.sampled_from(["kill", "delete", "hang", "keep down"]), pause=pauses)
    def lose_a_pod(self, pick, how, pause):
        pod = self.pod(pick)
        with self.fault():
            if pod not in self.cluster.kube.all("Pod"):
                pass
            elif how == "delete":
                self.doom(pod)
                self.cluster.delete(kinds.POD, pod)
            elif how == "keep down":
                self.doom(pod)
                self.kept_down.add(pod)
                clusters.keep_down(self.cluster, pod)
            else:
                getattr(self.cluster.nodes, how)(NAMESPACE, pod)
        self.run(pause)

    @step(pause=pauses)
    def force_an_election(self, pause):
        if master := self.cluster.master():
            with self.fault():
                self.cluster.nodes.kill(NAMESPACE, master)
        self.run(pause)

    @step(pick=picks, pause=pauses)
    def lose_a_volume(self, pick, pause):
        # One at a time, and only from a whole cluster: the loss of several is past any operator.
        if self.is_whole():
            with self.fault():
                self.doom(self.pod(pick))
                clusters.lose_claims(self.cluster, self.pod(pick))
        self.run(pause)

    @step(pick=picks, pause=pauses)
    def lag_a_frontend(self, pick, pause):
        process = self.cluster.process(self.pod(pick, "fe"))
        if process and process is not self.cluster.doris.master:
            with self.fault():
                self.cluster.world.lag(process)
        self.run(pause)

    @step(pick=picks, pause=pauses)
    def evict(self, pick, pause):
        pod = self.pod(pick)
        if self.keeps_budgets():
            self.try_to_evict(pod)
        else:
            # An operator that is away cannot close a budget.
            with self.fault():
                if self.try_to_evict(pod):
                    self.doom(pod)
        self.run(pause)

    @step(pause=pauses)
    def freeze_the_caches(self, pause):
        self.cluster.stale = None if self.cluster.stale else self.cluster.kube.frozen()
        self.run(pause)

    @step(
        fault=st.sampled_from([fault.name for fault in wiring.Fault]),
        writes=st.integers(0, 8),
        downtime=st.sampled_from([0, 30, 200]),
    )
    def stop_the_operator_soon(self, fault, writes, downtime):
        tap = self.cluster.tap
        tap.fault, tap.at, self.cluster.downtime = wiring.Fault[fault], len(tap.writes) + writes, downtime

    @step(
        pick=picks,
        statement=st.sampled_from(["ALTER SYSTEM DECOMMISSION", "CANCEL DECOMMISSION", "foreign"]),
        pause=pauses,
    )
    def run_a_statement_by_hand(self, pick, statement, pause):
        pod = self.pod(pick, self.storing)
        sql = f'ALTER SYSTEM ADD BACKEND "{pod}.{promises.FOREIGN_HOST}:9050"'
        if statement != "foreign" and self.cluster.process(pod) and self.storing == "be":
            sql = f'{statement} BACKEND "{clusters.address(self.cluster, pod)}"'
        if self.cluster.doris.master:
            with self.fault():
                self.cluster.sql(sql)
                if "SYSTEM DECOMMISSION" in sql:
                    self.drained_by_hand.add(pod)
        self.run(pause)

    # Checks

    def pod(self, pick, component=""):
        pods = sorted(self.cluster.pods(component) if component else self.cluster.kube.all("Pod")) or ["doris-fe-0"]
        return pods[pick % len(pods)]

    def followers(self):
        return sum(each.role == "FOLLOWER" for each in self.cluster.doris.frontends.values())

    def is_whole(self):
        cluster = self.cluster
        is_current = cluster.stale is None and cluster.world.now > max(
            cluster.back_at, self.last_fault + UNSEEN_SECONDS
        )
        followers = cluster.status().get("doris", {}).get("quorum", {}).get("followers", 0)
        return is_current and cluster.is_true("Ready") and cluster.is_true("TabletsHealthy") and followers >= 3

    def is_watched(self):
        cluster = self.cluster
        return cluster.stale is None and cluster.world.now > max(cluster.back_at, self.unwatched_at) + 5

    def keeps_budgets(self):
        return self.is_watched()

    def is_ephemeral(self, pod):
        return False

    def try_to_evict(self, pod):
        """An eviction that a budget allows is no fault, and excuses only the loads that the spec calls ephemeral."""
        body = self.cluster.kube.all("Pod").get(pod)
        is_out = body is not None and self.cluster.kube.evict(pod)
        if is_out and pod in self.down_since:
            self.evicted_while_down.add(body["metadata"]["uid"])
        if is_out and self.is_ephemeral(pod):
            self.losses.look()
            self.losses.give_up_with_pod(pod, data=False)
        return is_out

    def doom(self, pod):
        """A fault takes this pod past every budget, and with it what is on no claim."""
        self.taken_by_faults.add(self.cluster.kube.all("Pod").get(pod, {}).get("metadata", {}).get("uid"))
        self.losses.give_up_with_pod(pod, data=True)

    @contextlib.contextmanager
    def fault(self):
        """What a fault destroys by itself is not the operator's doing. What was due anyway is judged first."""
        with self.judged():
            self.step_nodes()
        self.losses.look()
        with contextlib.suppress(sandbox_errors.SandboxError, doris_errors.SimulatedError):
            yield
        self.last_fault = self.cluster.world.now
        self.step_nodes()
        self.losses.excuse_so_far()

    def step_nodes(self):
        self.cluster.kube.control()
        self.cluster.nodes.tick(self.cluster.kube, self.cluster.world.now)

    def note_replacement(self, write):
        """A person who has a backend replaced that stays down gives up the loads that only its volume holds."""
        stays_down = self.cluster.world.now > self.down_since.get(str(write[-1]), float("inf")) + GIVEN_UP_SECONDS
        if write[:2] == ("delete", "Pod") and stays_down and self.is_ephemeral(write[2]):
            self.losses.give_up_with_pod(write[2], data=False)
        if write[0] not in ("delete", "sql"):
            return
        asked = (self.cluster.body() or {}).get("metadata", {}).get("annotations", {}).get(names.REPLACE, "")
        requests = [each.get("request") or "" for each in self.cluster.memory().get("renewals", {}).values()]
        for pod in (entry.partition("@")[0] for entry in (asked, *requests)):
            if self.cluster.world.now > self.down_since.get(pod, float("inf")) + GIVEN_UP_SECONDS:
                self.losses.give_up(self.losses.volumes_of(pod), data=False)

    def at_risk(self):
        """The volumes whose loads, and those whose data, a person's own order may cost just now."""
        # Doris ends a DBA's drain of a dead backend without its loads.
        dead = self.drained_by_hand & self.down_since.keys()
        return {volume for pod in dead for volume in self.losses.volumes_of(pod)}, set()

    def is_downtime_asked_for(self):
        return self.cluster.memory().get("asleep")

    def hibernation_lasts(self):
        """Also past the waking, while a pod that hung as it was stopped runs out its grace. Nobody can call it back."""
        pods = self.cluster.kube.all("Pod").items()
        stopping = {pod["metadata"]["uid"]: name for name, pod in pods if "deletionTimestamp" in pod["metadata"]}
        had_one = bool(self.hung_while_stopped)
        self.hung_while_stopped &= stopping.keys()
        if not self.is_downtime_asked_for():
            return had_one
        processes = {uid: self.cluster.process(name) for uid, name in stopping.items()}
        self.hung_while_stopped |= {uid for uid, process in processes.items() if process and process.hung}
        return True

    def is_destroyed(self):
        """A fault or an override has taken the last copy of the metadata, so no promise is left to keep."""
        return self.losses.excused.metadata_lost

    def require(self, holds, fault):
        __tracebackhide__ = True
        assert holds, f"{fault}\n{self.describe()}"

    def describe(self):
        return self.cluster.describe()

    @contextlib.contextmanager
    def judged(self):
        loads, data = self.at_risk()
        self.losses.look(bool(data))
        was_destroyed = self.is_destroyed()
        yield
        lost = self.losses.unexcused(loads, data, self.cluster.world.now <= self.last_fault + UNSEEN_SECONDS)
        self.require(was_destroyed or not lost, f"{', '.join(lost)}\n{lost}")

    def run(self, seconds):
        for _ in range(seconds // 5):
            self.tick()

    def tick(self):
        cluster, self.has_failed = self.cluster, True
        doris = cluster.doris
        times_unavailable, had_quorum = cluster.harm().tablets_unavailable, doris.has_quorum
        unavailable, followers = doris.ledger.unavailable, self.followers()
        with self.judged():
            cluster.tick()
        now, followers = cluster.world.now, min(followers, self.followers())
        # Pods that were down together when they were evicted may come up within their grace, and go down again.
        self.evicted_while_down &= {pod["metadata"]["uid"] for pod in cluster.kube.all("Pod").values()}
        if self.hibernation_lasts() or self.is_destroyed() or len(self.evicted_while_down) > 1:
            self.last_fault = now
        if cluster.stale is not None or now <= cluster.back_at:
            self.unwatched_at = now
        self.processes = {pod: process for pod in cluster.kube.all("Pod") if (process := cluster.process(pod))}
        down = (pod for pod in cluster.kube.all("Pod") if pod not in self.processes or not self.processes[pod].ready)
        self.down_since = {pod: self.down_since.get(pod, now) for pod in down}
        if now > self.last_fault + UNSEEN_SECONDS:
            if cluster.harm().tablets_unavailable > times_unavailable:
                # A tablet with fewer than three replicas has no majority while any of them restarts.
                tablets = doris.catalog.tablets.values()
                frail = {each.id for each in tablets if min(each.wanted, each.most_replicas) < 3}
                self.require(frail and doris.ledger.unavailable - unavailable <= frail, "a tablet loses its majority")
            self.require(doris.has_quorum or not had_quorum or followers < 3, "the quorum")
        self.check_more()
        self.has_failed = False

    def check_more(self):
        """After each tick."""

    def teardown(self):
        if self.cluster and not self.has_failed and not sys.exc_info()[0]:
            self.end()

    def end(self):
        cluster = self.cluster
        cluster.stale = cluster.tap.fault = None
        if cluster.body()["spec"].get("hibernate"):
            cluster.patch({"hibernate": False})
        if names.PAUSED in cluster.body()["metadata"].get("annotations", {}):
            cluster.annotate(names.PAUSED, None)
        for pod in self.kept_down:
            clusters.keep_down(cluster, pod, False)
        for process in list(cluster.world.processes.values()):
            if process.hung:
                cluster.world.hang(process, False)
            if process.stale_view:
                cluster.world.lag(process, False)
        self.last_fault = cluster.world.now
        return self.ending()

    def ending(self):
        """With the faults over, the cluster becomes Ready, or stays held for a reason that lies in its spec."""
        cluster, since = self.cluster, (None, 0)
        deadline = max(cluster.world.now, cluster.back_at) + 3 * 3600
        while cluster.world.now < deadline:
            self.tick()
            if self.is_destroyed():
                return "Destroyed"
            state = self.state()
            marks = (state, self.changes())
            since = since if marks == since[0] and cluster.world.now > cluster.back_at else (marks, cluster.world.now)
            if state and cluster.world.now >= since[1] + (
                15 if state == "Ready" else 90 if self.explains(state) else 1200
            ):
                self.require(state == "Ready" or self.explains(state), f"it ends {state}, which nothing explains")
                return state
        raise AssertionError(f"It neither became Ready nor said why.\n{self.describe()}")

    def state(self):
        if self.cluster.is_true("Ready"):
            return "Ready"
        return self.cluster.condition("Stalled")["reason"] if self.cluster.is_true("Stalled") else None

    def changes(self):
        """A history has not ended while this moves."""
        return len(self.cluster.actions())

    def explains(self, reason):
        """Whether the spec or its annotations ask for something that cannot be had."""
        spec, is_loading = self.cluster.body()["spec"], self.cluster.doris.writing
        backends = spec["beSpec"] if self.storing == "be" else spec["computeGroups"][0]
        is_broken = any(each["image"].endswith("-broken") for each in (backends, spec["feSpec"]))
        replaces = names.REPLACE in self.cluster.body()["metadata"].get("annotations", {})
        expected = {
            "ReplicasFit": backends["replicas"] < 3,
            "QuorumOfThree": min(spec["feSpec"].get("electionNumber", 3), spec["feSpec"].get("replicas", 1)) < 3,
            "UnknownMember": replaces,
            "OnlyFollower": replaces and self.followers() == 1,
            "LoadsAreFlushed": replaces and is_loading and self.storing == "be",
        }
        return is_broken or expected.get(reason, False)


def run(machine, count, seed=0, steps=11):
    settings = hypothesis.settings(
        max_examples=count,
        stateful_step_count=steps + 1,  # The start counts as one.
        deadline=None,
        database=None,
        phases=[hypothesis.Phase.generate],
        report_multiple_bugs=False,
        suppress_health_check=list(hypothesis.HealthCheck),
    )
    stateful.run_state_machine_as_test(hypothesis.seed(seed)(machine), settings=settings)


def replay(steps):
    """Takes the steps of a history again, and returns how it ends."""
    history = History()
    for name, arguments in steps:
        getattr(history, name)(**arguments)
    return history.end()
