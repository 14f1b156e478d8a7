"""Judges each loss in a history: it is excused only on a volume that a fault destroyed or that a person gave up."""

from doris_admin_operator.sandbox.doris.state import catalog


def is_on_a_claim(cluster, volume):
    disks = cluster.nodes._machine.storage._disks.values()
    return any(volume in disk.directories.values() for disk in disks)


def user_tablets(cluster, ids):
    """Those of these tablets that are not in Doris's own audit log."""
    databases = cluster.doris.catalog.databases.values() if ids else ()
    own = (each for each in databases if each.name != catalog.INTERNAL_SCHEMA)
    return [tablet for database in own for tablet in database.tablets if tablet.id in ids]


class Losses:
    def __init__(self, cluster):
        self.cluster = cluster
        self.pods = {}
        """By volume, the pod that last used it."""
        self.loads_given_up, self.data_given_up = set(), set()
        self.look()
        self.excuse_so_far()

    def excuse_so_far(self):
        self.excused = self.cluster.harm()
        self.lost_tablets = set(self.cluster.doris.ledger.lost)

    def volumes_of(self, pod):
        return {volume for volume, user in self.pods.items() if user == pod}

    def give_up(self, volumes, *, data):
        """The loads on these volumes, and with `data` also their tablets and metadata."""
        self.loads_given_up |= volumes
        self.data_given_up |= volumes if data else set()

    def give_up_with_pod(self, pod, *, data):
        self.give_up({each for each in self.volumes_of(pod) if not is_on_a_claim(self.cluster, each)}, data=data)

    def look(self, data_at_risk=False):
        """Notes where everything is, before time passes."""
        cluster = self.cluster
        self.pods = {volume: pod for volume, pod in self.pods.items() if not volume.destroyed}
        for pod in cluster.kube.all("Pod"):
            if process := cluster.process(pod):
                self.pods.update(dict.fromkeys(process.volumes, pod))
        self.loads = {volume: volume.unflushed_loads for volume in self.pods if volume.unflushed_loads}
        self.data_given_up.intersection_update(self.pods)
        self.copies, self.metadata = {}, None
        if data_at_risk or self.data_given_up:
            for tablet in cluster.doris.catalog.tablets.values():
                complete = (each.volume for each in tablet.replicas.values() if not each.missed_writes)
                self.copies[tablet.id] = {volume for volume in complete if not volume.destroyed}
            self.metadata = {each.volume for each in cluster.doris.frontends.values() if each.volume in self.pods}

    def unexcused(self, loads_at_risk=frozenset(), data_at_risk=frozenset(), fault_is_unseen=False):
        """What was lost since `look`. The volumes at risk are those that an override names just now."""
        now, before = self.cluster.harm(), self.excused
        if now.metadata_lost > before.metadata_lost:
            is_given_up = self.metadata is not None and self.metadata <= self.data_given_up | data_at_risk
            self.excuse_so_far()
            return {} if is_given_up else {"metadata_lost": 1}
        found = {"second_clusters": now.second_clusters - before.second_clusters}
        given_up = sum(count for volume, count in self.loads.items() if self._may_lose(volume, loads_at_risk))
        lost, stranded = now.loads_lost - before.loads_lost, now.loads_stranded - before.loads_stranded
        if lost + stranded > given_up:
            found |= {"loads_lost": lost, "loads_stranded": stranded}
        if now.tablets_lost > before.tablets_lost:
            newly = self.cluster.doris.ledger.lost - self.lost_tablets
            found["tablets_lost"] = sum(not self._is_excused(each, data_at_risk, fault_is_unseen) for each in newly)
            self.lost_tablets |= newly
        self.excused = now
        return {name: count for name, count in found.items() if count}

    def _may_lose(self, volume, at_risk):
        """Its loads were given up, and are no longer safe in a listed backend."""
        if volume not in self.loads_given_up and volume not in at_risk:
            return False
        return not volume.unflushed_loads or volume.backend_id not in self.cluster.doris.backends

    def _is_excused(self, tablet_id, at_risk, fault_is_unseen):
        tablet = self.cluster.doris.catalog.tablets.get(tablet_id)
        # A fault took its other copies while the last was already on its way out.
        if fault_is_unseen and tablet and min(tablet.wanted, tablet.most_replicas) > 1:
            return True
        return tablet_id in self.copies and self.copies[tablet_id] <= self.data_given_up | at_risk
