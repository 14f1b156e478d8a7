"""The steps of a wide history that go round the operator's own restarts, where a promise is easily lost."""

import contextlib
import copy

from hypothesis import strategies as st

from doris_admin_operator.api import kinds, names
from doris_admin_operator.sandbox.doris import errors as doris_errors
from tests.e2e import harness_manifests as manifests
from tests.proof import clusters, histories
from tests.proof.histories import pauses, picks, step
from tests.proof.history import starts

REFUSABLE = ("ConfigMap", "StatefulSet", "Pod", "Secret", "Service", "Event", "status")
REFUSABLE += (kinds.CLAIM.name, kinds.DISRUPTION_BUDGET.name)
RISKY_GUARDS = ("drain_first", "last_copy", "loads_are_flushed", "tablets_keep_majority", "quorum_is_kept")
OUTSIDE = ("doris-fe-service.elsewhere.svc.cluster.local", "127.99.0.1", "fdb")
"""No socket is opened in these tests: a dial goes to the simulator."""
afterwards = st.sampled_from(["wait", "revert", "evict"])


class Upheavals(histories.History):
    """A part of `WideHistory`, which holds the state that these steps use."""

    @step(
        version=st.sampled_from(["3.0.9", "3.1.0", "3.1.0", "4.0.2", "latest"]),
        who=st.sampled_from(["all", "all", "fe", "backends"]),
        then=afterwards,
        pause=pauses,
    )
    def upgrade(self, version, who, then, pause):
        wanted = (name for name in self.groups() if who == "all" or (name == "fe") == (who == "fe"))
        self.cluster.upgrade(version, *wanted)
        self.follow_up(then, pause)

    @step(how=st.sampled_from(["rename", "remove", "shift"]), then=afterwards, pause=pauses)
    def move_the_data(self, how, then, pause):
        """An edit after which the backends would not find what they have."""
        volumes = self.groups()[self.storing].get("persistentVolumes")
        path = {"mountPath": "/data"} if self.storing == "be" else {"mountPaths": ["/data"]}
        change = {"name": "other"} if how == "rename" and self.storing == "be" else path
        if volumes:
            self.cluster.edit(self.storing, persistentVolumes=None if how == "remove" else [volumes[0] | change])
        self.follow_up(then, pause)

    @step(back=st.integers(1, 3), pause=pauses)
    def revert(self, back, pause):
        """As Git does: the spec and the annotations of an earlier edit."""
        self.go_back(back)
        self.run(pause)

    @step(first=picks, seconds=st.sampled_from([5, 45, 120, 300]))
    def drain_the_nodes(self, first, seconds):
        """Keeps asking for each pod's eviction, as `kubectl drain` does, until it has been let out."""
        pods = sorted(self.cluster.kube.all("Pod"))
        waiting = pods[first:] + pods[:first]
        for _ in range(seconds // 5):
            if self.keeps_budgets():
                waiting = [pod for pod in waiting if not self.try_to_evict(pod)]
            self.tick()

    @step(pick=picks, pause=pauses)
    def override_a_hold(self, pick, pause):
        holds = [(key, hold) for key in self.resources() for hold in self.holds_of(key)]
        if holds:
            key, hold = holds[pick % len(holds)]
            self.give_override(key, hold["override"])
        self.run(pause)

    @step(guard=st.sampled_from(RISKY_GUARDS), pick=picks, pause=pauses)
    def override_in_advance(self, guard, pick, pause):
        pods = sorted(self.cluster.pods("fe" if "quorum" in guard else self.storing), reverse=True) or ["doris-fe-0"]
        self.give_override(self.cluster.key, f"{guard}={pods[pick % len(pods)]}")
        self.run(pause)

    @step(pick=picks, pause=pauses)
    def retag_a_backend(self, pick, pause):
        backends = [each for each in self.cluster.doris.backends.values() if each.process]
        if backends and self.storing == "be":
            backend = backends[pick % len(backends)]
            self.retag(backend, "other" if backend.location == "default" else "default")
        self.run(pause)

    @step(kind=st.sampled_from(REFUSABLE), code=st.sampled_from([403, 500]), pause=pauses)
    def refuse_or_admit_writes(self, kind, code, pause):
        if not self.cluster.tap.refused.pop(kind, None):
            self.cluster.tap.refused[kind] = code
        self.run(pause)

    @step(
        orphan=st.booleans(),
        away=st.sampled_from([0, 10, 45, 200]),
        manifest=st.sampled_from(["same", "same", "first", "bare", "fewer backends", "one FE", "newer", "empty FE 0"]),
        pause=pauses,
    )
    def delete_and_apply_again(self, orphan, away, manifest, pause):
        cluster = self.cluster
        was_whole = self.is_whole()
        self.delete_resource(orphan, away)
        if manifest == "empty FE 0" and was_whole and not cluster.pods("fe"):
            with self.fault():
                for claim in [name for name in cluster.claims() if name.endswith("-doris-fe-0")]:
                    cluster.delete(kinds.CLAIM, claim)
        self.create_resource(self.versions[cluster.key][0 if manifest == "first" else -1], manifest != "bare")
        if manifest == "fewer backends":
            cluster.scale(self.storing, max(self.groups()[self.storing]["replicas"] - 1, 0))
        elif manifest == "one FE":
            cluster.edit("fe", replicas=1, electionNumber=1)
        elif manifest == "newer":
            cluster.upgrade("3.1.0", *self.groups())
        if manifest != "same":
            self.taken.add("revert")
        self.run(pause)

    @step(
        what=st.sampled_from(["scale", "restart", "restart both", "image", "replace", "revert", "apply again"]),
        pick=picks,
        pause=pauses,
    )
    def edit_the_second_resource(self, what, pick, pause):
        """Adds one if there is none."""
        cluster = self.cluster
        if len(self.resources()) == 1:
            if self.storing == "be" and "authSecret" in cluster.body()["spec"] and self.is_whole():
                cluster.apply_beside(starts.guest(self.groups()["be"]["image"]))
            return self.run(pause)
        self.edits += 1
        if what == "restart both":
            clusters.restart(cluster, "be", str(self.edits))
        with cluster.about(self.resources()[1]):
            if what == "scale":
                cluster.scale("be", pick % 4)
            elif what == "image":
                cluster.upgrade(("3.0.9", "3.1.0")[pick % 2], "be")
            elif what == "replace" and cluster.pods():
                cluster.annotate(names.REPLACE, f"{self.pod(pick, 'be')}@{self.edits}")
            elif what == "revert":
                self.go_back(1)
            elif what == "apply again":
                self.delete_resource(orphan=pick % 2, away=0)
                self.create_resource(self.versions[cluster.key][-1])
            else:
                clusters.restart(cluster, "be", str(self.edits))
        return self.run(pause)

    @step(where=st.sampled_from(OUTSIDE))
    def name_another_namespace(self, where):
        """In a resource of its own, which asks for no pod and is soon deleted."""
        cluster = self.cluster
        if where == "fdb":
            fdb = {"address": None, "configMapNamespaceName": {"namespace": "elsewhere", "name": "conf"}}
            body = manifests.disaggregated_cluster("stranger", ms={"fdb": fdb}, groups={"cg1": 1})
        else:
            nodes = {"replicas": 0, "feAddress": {"endpoints": {"address": [where], "port": 9030}}}
            body = manifests.doris_cluster("stranger", fe=None, be=None, cn=nodes, authSecret="auth")
        key = cluster.apply_beside(body)
        self.run(10)
        cluster.delete(key.kind, key.name)
        self.run(5)
        cluster.resources.remove(key)

    def follow_up(self, then, pause):
        self.run(pause)
        if then == "revert":
            self.revert(back=1, pause=pause)
        elif then == "evict":
            self.drain_the_nodes(first=pause % 7, seconds=45)

    def holds_of(self, key):
        with self.cluster.about(key):
            return self.cluster.holds()

    def give_override(self, key, override):
        self.edits += 1
        with self.cluster.about(key):
            self.cluster.annotate(names.OVERRIDE, f"{override}@{self.edits}")

    def retag(self, backend, location):
        if self.cluster.doris.master:
            with contextlib.suppress(doris_errors.SimulatedError):
                self.cluster.sql(f'ALTER SYSTEM MODIFY BACKEND "{backend.address}" SET ("tag.location" = "{location}")')

    def note_versions(self):
        for key in self.resources():
            with self.cluster.about(key):
                body = self.cluster.body()
            versions = self.versions.setdefault(key, [])
            if body and versions[-1:] != [version := (body["spec"], body["metadata"].get("annotations", {}))]:
                versions.append(version)

    def go_back(self, edits):
        self.note_versions()
        spec, annotations = self.versions[self.cluster.key][-1 - edits :][0]
        body = self.cluster.body()
        self.cluster.kube.replace(body | {"spec": spec, "metadata": body["metadata"] | {"annotations": annotations}})
        self.outdated.clear()

    def delete_resource(self, orphan, away):
        """Whoever deletes it with its pods asks for their downtime, and for the loss of what is on no claim."""
        cluster = self.cluster
        self.note_versions()
        # Nobody would expect more of a cluster without volumes, so there the pods are left.
        orphan = orphan or not all("persistentVolumes" in self.groups().get(name, ()) for name in self.holders())
        with self.fault():
            for pod in () if orphan else cluster.pods():
                self.doom(pod)
            cluster.delete(cluster.key.kind, cluster.key.name, cascade="Orphan" if orphan else "Background")
        self.run(away)

    def holders(self):
        return self.groups().keys() & {"fe", "be"}

    def create_resource(self, version, annotated=True):
        spec, annotations = copy.deepcopy(version)
        key = self.cluster.key
        meta = {"name": key.name, "annotations": annotations if annotated else {}}
        self.cluster.apply({"apiVersion": key.kind.api_version, "kind": key.kind.name, "metadata": meta, "spec": spec})
        self.last_fault = self.cluster.world.now
        self.outdated.clear()
