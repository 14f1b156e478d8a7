"""A tablet's status as the master judges it: from its last heartbeats and reports, not from the truth."""

import enum
from collections.abc import Mapping

from doris_admin_operator.sandbox.doris.state import catalog, members


class Status(enum.StrEnum):
    """The values name the columns of `tablet_health`, in their order."""

    HEALTHY = "Healthy"
    REPLICA_MISSING = "ReplicaMissing"
    VERSION_INCOMPLETE = "VersionIncomplete"
    REPLICA_RELOCATING = "ReplicaRelocating"
    REDUNDANT = "Redundant"
    REPLICA_MISSING_FOR_TAG = "ReplicaMissingForTag"
    FORCE_REDUNDANT = "ForceRedundant"
    COLOCATE_MISMATCH = "ColocateMismatch"
    COLOCATE_REDUNDANT = "ColocateRedundant"
    NEED_FURTHER_REPAIR = "NeedFurtherRepair"
    UNRECOVERABLE = "Unrecoverable"


class Judge:
    def __init__(self, backends: Mapping[int, members.Backend]) -> None:
        self._backends = backends
        self._alive = {backend.id for backend in backends.values() if backend.alive}
        self._schedulable = {backend.id: backend.location for backend in backends.values() if backend.schedulable}

    def alive(self, tablet: catalog.Tablet) -> list[catalog.Replica]:
        return [
            replica for replica in tablet.replicas.values() if replica.backend_id in self._alive and not replica.bad
        ]

    def status(self, tablet: catalog.Tablet) -> Status:
        """Return the tablet's status. Most are whole, which is cheap to tell."""
        return Status.HEALTHY if tablet.bucket is None and self._is_whole(tablet) else self._diagnose(tablet)

    def _is_whole(self, tablet: catalog.Tablet) -> bool:
        found: catalog.Allocation = {}
        for backend_id, replica in tablet.replicas.items():
            location = self._schedulable.get(backend_id)
            if location is None or replica.bad or replica.missed_writes:
                return False
            found[location] = found.get(location, 0) + 1
        return found == tablet.allocation

    def _diagnose(self, tablet: catalog.Tablet) -> Status:
        alive = self.alive(tablet)
        complete = sum(not replica.missed_writes for replica in alive)
        if not complete:
            return Status.UNRECOVERABLE
        if tablet.bucket is not None:
            return _colocate_status(tablet, tablet.bucket)
        wanted = tablet.wanted
        settled = [replica for replica in alive if replica.backend_id in self._schedulable]
        stable = [replica for replica in settled if not replica.missed_writes]
        if complete < wanted and len(stable) < len(settled):
            return Status.VERSION_INCOMPLETE
        if len(alive) < wanted:
            # With a replica on as many backends as live, Doris deletes one to make room for another.
            crowded = len(tablet.replicas) >= len(self._alive) >= wanted > 1
            return Status.FORCE_REDUNDANT if crowded else Status.REPLICA_MISSING
        if complete != wanted:
            return Status.VERSION_INCOMPLETE if complete < wanted else Status.REDUNDANT
        if len(stable) < wanted:
            crowded = len(self._schedulable) >= wanted > 1 and self._schedulable.keys() <= tablet.replicas.keys()
            return Status.FORCE_REDUNDANT if crowded else Status.REPLICA_RELOCATING
        if self.short_location(tablet):
            return Status.REPLICA_MISSING_FOR_TAG
        return Status.REDUNDANT if len(tablet.replicas) > wanted else Status.HEALTHY

    def short_location(self, tablet: catalog.Tablet) -> str | None:
        """A location on which the tablet has too few replicas that are there to stay."""
        staying = [
            self._backends[replica.backend_id].location
            for replica in tablet.replicas.values()
            if replica.backend_id in self._schedulable and not replica.bad
        ]
        return next(
            (location for location, count in tablet.allocation.items() if staying.count(location) < count), None
        )


def _colocate_status(tablet: catalog.Tablet, bucket: list[int]) -> Status:
    """Return a colocated tablet's status. Only the bucket's backends matter, dead or alive."""
    if any(backend_id not in tablet.replicas for backend_id in bucket):
        return Status.COLOCATE_MISMATCH
    if any(tablet.replicas[backend_id].missed_writes for backend_id in bucket):
        return Status.VERSION_INCOMPLETE
    return Status.COLOCATE_REDUNDANT if len(tablet.replicas) > len(bucket) else Status.HEALTHY
