"""The steps of a wide history that change pools, the placement and the members' storage."""

from hypothesis import strategies as st

from doris_admin_operator.api import names
from tests.e2e import harness_manifests as manifests
from tests.proof import clusters, histories
from tests.proof.histories import pauses, picks, step
from tests.proof.history.upheavals import afterwards


class Pools(histories.History):
    """A part of `WideHistory`, which holds the state that these steps use."""

    def pools(self):
        return (self.cluster.body() or {}).get("spec", {}).get("bePools", [])

    @step(how=st.sampled_from(["add", "swap", "remove", "grow", "shrink"]), pick=picks, then=afterwards, pause=pauses)
    def change_the_pools(self, how, pick, then, pause):
        pools = self.pools()
        self.edits += 1
        name = f"p{self.edits}"
        if self.storing != "be":
            return self.run(pause)
        if how == "add" or not pools:
            changed = [*pools, {"name": name, "replicas": 2} | ({"zone": "zone-a"} if pick % 2 else {})]
        else:
            old = pools[pick % len(pools)]
            new = {
                "swap": [old | {"name": name, "requests": {"cpu": self.edits}}],
                "remove": [],
                "grow": [old | {"replicas": old["replicas"] + 1}],
                "shrink": [old | {"replicas": max(old["replicas"] - 1, 0)}],
            }
            changed = [pool for each in pools for pool in (new[how] if each is old else [each])]
        self.cluster.patch({"bePools": changed or None})
        return self.follow_up(then, pause)

    @step(leave_default=st.booleans(), then=afterwards, pause=pauses)
    def place_in_zones_or_not(self, leave_default, then, pause):
        """One edit that takes a cluster to three zones, or else one that removes its placement."""
        if "replicaPlacement" in self.cluster.body()["spec"]:
            self.cluster.patch({"replicaPlacement": None})
        elif self.storing == "be":
            zoned = {pool.get("zone") for pool in self.pools() if pool["replicas"]}
            missing = (pool for pool in manifests.pools(1) if pool["zone"] not in zoned)
            self.edits += 1
            pools = [*self.pools(), *(pool | {"name": f"{pool['name']}{self.edits}"} for pool in missing)]
            self.cluster.patch({"bePools": pools, "replicaPlacement": clusters.ZONES})
            if leave_default:
                self.cluster.scale("be", 0)
        self.follow_up(then, pause)

    @step(pick=picks, how=st.sampled_from(["class", "size"]), then=afterwards, pause=pauses)
    def move_to_other_claims(self, pick, how, then, pause):
        name = self.group(pick, lambda name: "persistentVolumes" in self.groups()[name])
        if name:
            self.edits += 1
            other = {"storageClassName": "fast"} if how == "class" else manifests.claim(f"{90 - self.edits}Gi")
            volumes = self.groups()[name]["persistentVolumes"]
            changes = {"persistentVolumeClaimSpec": other}
            self.cluster.edit(name, persistentVolumes=[manifests.merged(each, changes) for each in volumes])
        self.follow_up(then, pause)

    @step(pick=picks, pause=pauses)
    def replace_after_a_drain(self, pick, pause):
        if self.cluster.pods(self.storing):
            self.edits += 1
            self.cluster.annotate(names.REPLACE, f"{self.pod(pick, self.storing)}{names.DRAIN_FIRST}@{self.edits}")
        self.run(pause)
