"""Random histories that also mix in compute groups, autoscalers, passwords, volumes, restarts, configs and backups.

At the end, a cluster that says Ready must also be what was asked for. `tests.proof.survey --wide` runs more of them.
"""

import collections
import contextlib

from hypothesis import stateful
from hypothesis import strategies as st

from doris_admin_operator.api import kinds, quantity
from doris_admin_operator.sandbox.doris import errors as doris_errors
from tests.backups import samples
from tests.e2e import harness_manifests as manifests
from tests.proof import clusters, histories, promises, rig
from tests.proof.histories import pauses, picks, step
from tests.proof.kubernetes import NAMESPACE

EXTERNAL = {"external": True}
FOLLOWERS = {"replicas": 3, "electionNumber": 3}
UNUSABLE = "two words"
SLOW = {"view_delay_seconds": 20, "wal_flush_seconds": 200, "clone_bytes_per_second": 0, "transfer_seconds": 600}
RESTARTING = {"scale_frontends", "change_image", "ask_for_a_replacement", "ask_for_a_restart", "change_the_config"}
RESTARTING |= {"lose_a_pod", "lose_a_volume"}
"""The steps after which the operator may delete a pod."""
TAKING_BACKENDS = {"lose_a_pod", "lose_a_volume", "change_image", "change_the_config", "run_a_statement_by_hand"}
"""The steps that can kill or drop a backend, whose share of the recycle bin no operator can then keep."""
RUNS = (kinds.BACKUP.name, kinds.RESTORE.name)


def conf(value, broken=False):
    text = f"sys_log_roll_num = {value}\n" + ("sandbox_fail_start = true\n" if broken else "")
    return manifests.config_map("conf", {"be.conf": text})


def _integrated(user, writing):
    others = manifests.auth_secret("auth", user, "first"), samples.keys(), conf(0)
    shape = {
        "be": {"replicas": 4, "deleteDrainedVolumes": True, "configMapInfo": {"configMapName": "conf"}},
        "cn": {"replicas": 1, "autoScalingPolicy": EXTERNAL},
        "authSecret": "auth",
        "enableRestartWhenConfigChange": True,
    }
    return clusters.integrated(*others, fe=3, broker=1, tables=histories.TABLES, writing=writing, **shape)


def _decoupled(*others, **login):
    groups = {
        "cg1": {"replicas": 2, "configMaps": [{"name": "conf"}]},
        "cg2": {"replicas": 2, "autoScalingPolicy": EXTERNAL},
    }
    return clusters.decoupled(
        *others, conf(0), fe=FOLLOWERS, groups=groups, enableRestartWhenConfigChange=True, **login
    )


STARTS = {
    "every component": lambda: _integrated("root", writing=True),
    "every component, idle, as a user": lambda: _integrated("ops", writing=False),
    "two groups": lambda: _decoupled(manifests.auth_secret("auth", "root", "first"), authSecret="auth"),
    "two groups, password in the spec": lambda: _decoupled(adminUser={"name": "root", "password": "first"}),
}


def _is_at_rest(cluster, run):
    has_ended = samples.status(cluster, run).get("phase") in ("Succeeded", "Failed")
    is_orphan = samples.ready(cluster, run).get("reason") == "BackupNotFound"
    return (has_ended or is_orphan) and "deletionTimestamp" not in run["metadata"]


class WideHistory(histories.History):
    NOTES = (*histories.History.NOTES, "login", "outdated", "taken", "group_ids", "evicted", "is_config_good", "usual")

    def take(self, method, arguments):
        if self.cluster:
            self.taken.add(method.__name__)
        super().take(method, arguments)

    @step(stateful.initialize, start=st.sampled_from(sorted(STARTS)), elections=st.integers(0, 3))
    def start(self, start, elections):
        cluster = self.cluster = STARTS[start]()
        cluster.world.random.seed(elections)
        cluster.world.faults.followers_differ = elections > 1
        cluster.world.faults.transfer_seconds = 60
        self.storing = "cg1" if "groups" in start else "be"
        self.login = ("ops" if "user" in start else "root", "first")
        # The DBA's own login, which no rotation changes.
        root = cluster.root() if "user" in start else self.login
        cluster.sql('CREATE USER "dba" IDENTIFIED BY "dba"', root)
        for user in {"dba", self.login[0]} - {"root"}:
            cluster.sql(f'GRANT NODE_PRIV, ADMIN_PRIV ON *.*.* TO "{user}"', root)
        cluster.login = ("dba", "dba")
        self.excused, self.last_fault = cluster.harm(), float("-inf")
        self.down_since, self.loads_given_up = {}, 0
        self.kept_down, self.edits, self.has_failed = set(), 0, False
        self.outdated, self.taken, self.group_ids, self.evicted = set(), set(), {}, {}
        self.is_config_good, self.usual = True, {name: getattr(cluster.world.faults, name) for name in SLOW}
        self.watch()

    def branch(self):
        resume_plain = super().branch()

        def resume():
            plain, history = resume_plain(), WideHistory()
            vars(history).update({name: getattr(plain, name) for name in (*self.NOTES, "cluster")})
            history.watch()
            return history

        return resume

    def watch(self):
        super().watch()
        self.cluster.tap.observers.append(self.check_turns)

    # Edits

    @step(pick=picks, replicas=st.integers(0, 3), persistent=st.booleans(), pause=pauses)
    def scale_another_group(self, pick, replicas, persistent, pause):
        """Adds it if it is not in the spec."""
        name = self.other(pick)
        if name in self.groups():
            self.cluster.scale(name, replicas)
        elif self.storing == "be":
            image = manifests.image("broker" if name == "broker" else "be")
            self.cluster.edit(name, replicas=replicas, image=image)
        else:
            if self.cluster.pods(name):
                self.taken.add("ask_for_a_restart")  # Its remaining pods may have other volumes.
            added = manifests.compute_group(name, replicas, persistent=persistent)
            self.cluster.patch({"computeGroups": [*self.cluster.body()["spec"]["computeGroups"], added]})
        self.run(pause)

    @step(pick=picks, pause=pauses)
    def remove_a_group(self, pick, pause):
        name, groups = self.other(pick), self.cluster.body()["spec"].get("computeGroups")
        kept = groups and [each for each in groups if each["uniqueId"] != name]
        self.cluster.patch({"computeGroups": kept} if groups else {rig.FIELDS[name]: None})
        self.group_ids.pop(name, None)
        self.run(pause)

    @step(pick=picks, pause=pauses)
    def add_or_remove_an_autoscaler(self, pick, pause):
        if name := self.group(pick, lambda name: name.startswith("c")):
            self.cluster.edit(name, autoScalingPolicy=None if "autoScalingPolicy" in self.groups()[name] else EXTERNAL)
        self.run(pause)

    @step(pick=picks, replicas=st.integers(0, 4), pause=pauses)
    def autoscale(self, pick, replicas, pause):
        if scalers := sorted(self.cluster.kube.all(kinds.SCALER.name)):
            name = scalers[pick % len(scalers)]
            self.cluster.kube.patch(kinds.SCALER, NAMESPACE, name, {"spec": {"replicas": replicas}})
        self.run(pause)

    @step(password=st.sampled_from(["first", "second", "third", UNUSABLE]), pause=pauses)
    def rotate_the_password(self, password, pause):
        self.login = (self.login[0], password)
        if "adminUser" in self.cluster.body()["spec"]:
            self.cluster.patch({"adminUser": {"password": password}})
            self.taken.add("ask_for_a_restart")  # It is in the pods' environment.
        else:
            self.cluster.apply(manifests.auth_secret("auth", *self.login))
        self.run(pause)

    @step(pick=picks, pause=pauses)
    def grow_volumes(self, pick, pause):
        name = self.group(pick, lambda name: "persistentVolumes" in self.groups()[name])
        self.edits += 1
        grown = {"persistentVolumeClaimSpec": manifests.claim(f"{100 + self.edits}Gi")}
        self.cluster.edit(name, persistentVolumes=[each | grown for each in self.groups()[name]["persistentVolumes"]])
        self.run(pause)

    @step(pick=picks, pause=pauses)
    def ask_for_a_restart(self, pick, pause):
        name = self.group(pick)
        self.edits += 1
        clusters.restart(self.cluster, f"cg-{name}" if name.startswith("cg") else name, str(self.edits))
        self.outdated |= set(self.cluster.pods(name).values())
        self.run(pause)

    @step(how=st.sampled_from(["edit", "break", "delete"]), pause=pauses)
    def change_the_config(self, how, pause):
        self.edits += 1
        self.cluster.apply(conf(self.edits, broken=how == "break"))
        if how == "delete":
            self.cluster.delete(kinds.CONFIG_MAP, "conf")
        self.is_config_good = how == "edit"
        self.outdated |= set(self.cluster.pods(self.storing).values())
        self.run(pause)

    @step(pick=picks, pause=pauses)
    def rename_a_compute_group(self, pick, pause):
        if self.cluster.doris.cloud and self.cluster.doris.master:
            self.edits += 1
            listed = list(self.cluster.doris.cloud.group_names.values())
            with contextlib.suppress(doris_errors.SimulatedError):
                self.cluster.sql(f"ALTER SYSTEM RENAME COMPUTE GROUP {listed[pick % len(listed)]} named{self.edits}")
        self.run(pause)

    @step(what=st.sampled_from(sorted(SLOW)))
    def slow_down(self, what):
        """So that later steps fall in the middle of a drain or a job."""
        setattr(self.cluster.world.faults, what, SLOW[what])
        self.cluster.doris.touch()

    # Tables

    @step(replicas=st.sampled_from([1, 3]), seen=st.booleans(), pause=pauses)
    def drop_a_table(self, replicas, seen, pause):
        """One that is made for it. What is dropped in the middle of a change is not protected."""
        if self.storing == "be" and self.is_whole() and not clusters.draining(self.cluster):
            self.edits += 1
            with contextlib.suppress(doris_errors.SimulatedError):
                self.cluster.seed(f"t{self.edits}", "scratch", replicas=replicas, tablet_bytes=1)
                self.run(70 if seen else 0)
                self.cluster.sql(f"DROP TABLE scratch.t{self.edits}")
        self.run(pause)

    @step(pause=pauses)
    def create_a_materialized_view(self, pause):
        if self.storing == "be" and self.is_whole():
            self.edits += 1
            with contextlib.suppress(doris_errors.SimulatedError):
                self.cluster.seed(f"v{self.edits}", "sales", kind="MATERIALIZED_VIEW", buckets=2)
        self.run(pause)

    # Backups

    @step(pause=pauses)
    def back_up(self, pause):
        if self.storing == "be":
            self.edits += 1
            self.cluster.apply(samples.backup(f"b{self.edits}"))
        self.run(pause)

    @step(overwrite=st.booleans(), pause=pauses)
    def restore(self, overwrite, pause):
        """The latest backup, or one that is made for it."""
        if self.storing == "be":
            self.edits += 1
            if not self.cluster.kube.all(kinds.BACKUP.name):
                self.cluster.apply(samples.backup(f"b{self.edits}"))
            *_, backup = self.cluster.kube.all(kinds.BACKUP.name)
            databases = [{"name": "sales"} | ({} if overwrite else {"into": f"copy{self.edits}"})]
            self.cluster.apply(
                samples.restore(f"r{self.edits}", backup=backup, overwrite=overwrite, databases=databases)
            )
        self.run(pause)

    @step(pick=picks, pause=pauses)
    def delete_a_backup_or_restore(self, pick, pause):
        if runs := self.runs():
            samples.delete(self.cluster, runs[pick % len(runs)])
        self.run(pause)

    @step(pause=pauses)
    def schedule_backups(self, pause):
        if self.storing == "be":
            self.cluster.apply(samples.schedule(schedule="*/5 * * * *"))
        self.run(pause)

    # Checks

    def groups(self):
        spec = self.cluster.body()["spec"]
        components = {name: spec[field] for name, field in rig.FIELDS.items() if field in spec}
        return components | {each["uniqueId"]: each for each in spec.get("computeGroups", ())}

    def group(self, pick, fits=bool):
        fitting = sorted(filter(fits, self.groups()))
        return fitting[pick % len(fitting)] if fitting else None

    def other(self, pick):
        return (("cn", "broker") if self.storing == "be" else ("cg2", "cg3"))[pick % 2]

    def runs(self):
        return [body for kind in RUNS for body in self.cluster.kube.all(kind).values()]

    @contextlib.contextmanager
    def fault(self):
        stopping = self.stopping()
        with super().fault():
            yield
        self.evicted |= dict.fromkeys(self.stopping() - stopping, 0)

    def stopping(self):
        pods = (pod["metadata"] for pod in self.cluster.kube.all("Pod").values())
        return {pod["uid"] for pod in pods if "deletionTimestamp" in pod}

    def note_evictions(self):
        """Somebody who evicts or deletes a pod with no volume gives up the loads that it has when it stops."""
        for pod, uid in self.cluster.pods().items():
            process = uid in self.evicted and self.cluster.process(pod)
            if process and not any(claim.endswith(f"-{pod}") for claim in self.cluster.claims()):
                loads = sum(volume.unflushed_loads for volume in process.volumes)
                self.loads_given_up += loads - self.evicted[uid]
                self.evicted[uid] = loads

    def check_turns(self, write):
        """No roll and no drain begins beside a running job."""
        cluster = self.cluster
        process = write[:2] == ("delete", "Pod") and cluster.process(write[2])
        serves = process and process.ready and not process.hung
        if serves and cluster.doris.master:
            # One that Doris dropped, and has only just been given back, has no part in any job.
            serves = cluster.members("BACKENDS").get(write[2]) != "false"
        if (serves and write[2] not in cluster.memory().get("renewals", {})) or "SYSTEM DECOMMISSION" in write[1]:
            assert not any(job.running for job in cluster.doris.jobs), f"a job is cut short\n{cluster.describe()}"

    def tick(self):
        self.note_evictions()
        super().tick()
        lost = self.cluster.harm().recycled_tablets_lost
        assert not lost or self.taken & TAKING_BACKENDS, f"a dropped table is lost\n{self.cluster.describe()}"
        for name, group_id in self.compute_nodes():
            self.group_ids.setdefault(name, group_id)

    def compute_nodes(self):
        """For each that the MetaService lists, its group in the spec and the id of its group in Doris."""
        cloud = self.cluster.doris.cloud
        for address, node in cloud.instance.compute_nodes.items() if cloud else ():
            name = address.host.split("-")[1]
            if promises.FOREIGN_HOST not in address.host and name in self.groups():
                yield name, node.group_id

    def ending(self):
        """Bad inputs are corrected first, so that they explain nothing."""
        for name, value in self.usual.items():
            setattr(self.cluster.world.faults, name, value)
        self.cluster.doris.touch()
        if not self.is_config_good:
            self.change_the_config(how="edit", pause=0)
        if self.login[1] == UNUSABLE:
            self.rotate_the_password(password="last", pause=0)
        for schedule in list(self.cluster.kube.all(kinds.BACKUP_SCHEDULE.name)):
            self.cluster.delete(kinds.BACKUP_SCHEDULE, schedule)
        state = super().ending()
        if state == "Ready":
            self.finish_runs()
            state = super().ending()
        if state == "Ready":
            self.check_groups()
            self.check_runs()
            assert self.cluster.sql("SHOW FRONTENDS", self.login)
        return state

    def explains(self, reason):
        return super().explains(reason) or (reason == "RecycleBinIsKept" and "drop_a_table" in self.taken)

    def changes(self):
        """A DBA's drain can end at any moment, and the operator sees that only at its next poll."""
        return super().changes(), len(self.cluster.doris.backends)

    def finish_runs(self):
        deadline = self.cluster.world.now + 1800
        while unfinished := [body for body in self.runs() if not _is_at_rest(self.cluster, body)]:
            assert self.cluster.world.now < deadline, f"a run never ends\n{unfinished}"
            self.tick()

    def check_groups(self):
        cluster, wanted = self.cluster, set()
        for name, group in self.groups().items():
            scaler = cluster.kube.all(kinds.SCALER.name).get(f"doris-{name}")
            assert bool(scaler) == ("autoScalingPolicy" in group), f"the scaler of {name}"
            pods = clusters.names_of(name, range((scaler["spec"] if scaler else group)["replicas"]))
            wanted |= pods
            for volume in group.get("persistentVolumes", ()):
                size = volume["persistentVolumeClaimSpec"]["resources"]["requests"]["storage"]
                for claim, body in cluster.kube.all(kinds.CLAIM.name).items():
                    if claim.endswith(tuple(pods)):
                        has = quantity.parse(body["status"]["capacity"]["storage"])
                        assert has >= quantity.parse(size), f"a claim has not grown\n{claim}"
        assert set(cluster.pods()) == wanted, f"other pods than are wanted\n{cluster.describe()}"
        assert not self.outdated & set(cluster.pods().values()), f"a pod was not restarted\n{cluster.describe()}"
        rows = [row for each in ("FRONTENDS", "BACKENDS", "BROKER") for row in cluster.sql(f"SHOW {each}")]
        listed = sorted(row["Host"].partition(".")[0] for row in rows if promises.FOREIGN_HOST not in row["Host"])
        assert listed == sorted(wanted - {"doris-ms-0"}), f"other members than pods\n{listed}\n{cluster.describe()}"
        # Only at the end, since an entry script can join by a name that has just changed.
        for name, group_id in self.compute_nodes():
            assert group_id == self.group_ids[name], f"{name} has a node in another group\n{cluster.describe()}"
        if not self.taken & RESTARTING:
            assert not cluster.restarts(), f"a surprise restart\n{cluster.describe()}"

    def check_runs(self):
        jobs = self.cluster.doris.jobs
        assert not [job for job in jobs if job.running], f"a job outlives its resource\n{samples.jobs(self.cluster)}"
        # Each backup has its own label, and each restore its own database unless it overwrites.
        counts = collections.Counter(job.label if job.kind == "backup" else job.database.name for job in jobs)
        assert all(count == 1 for name, count in counts.items() if name != "sales"), f"a job ran twice\n{counts}"
        failed = [body["status"] for body in self.runs() if body["status"]["phase"] == "Failed"]
        # A DBA's decommission does not wait for a job.
        assert not failed or "run_a_statement_by_hand" in self.taken, f"a run failed\n{failed}"


def replay(steps):
    """Takes the steps of a history again, and returns how it ends."""
    history = WideHistory()
    for name, arguments in steps:
        getattr(history, name)(**arguments)
    return history.end()
