"""Which replicas a user's query may read."""

from collections.abc import Iterable

from doris_admin_operator.sandbox.doris.behaviour.data import allocations
from doris_admin_operator.sandbox.doris.state import catalog, members, processes, users
from doris_admin_operator.sandbox.doris.state.cluster import ClusterState


def obstacle(
    cluster: ClusterState, frontend: processes.Process, user: users.User, partitions: Iterable[catalog.Partition]
) -> str | None:
    """Return the error with which this FE would refuse the user a scan of these partitions, if it would."""
    if cluster.cloud:
        return None
    locations = _locations(frontend, user)
    for partition in partitions:
        for tablet in partition.tablets:
            reasons = [
                _objection(cluster.backends[replica.backend_id], replica, locations)
                for replica in tablet.replicas.values()
            ]
            if all(reasons):
                return f"tablet {tablet.id} has no queryable replicas. err: {', '.join(filter(None, reasons))}"
    return None


def _locations(frontend: processes.Process, user: users.User) -> tuple[str, ...]:
    """Return the locations that the user is held to, if any. It is the FE in use whose setting counts."""
    if user.locations or user.name in ("root", "admin") or frontend.setting(allocations.FORCED):
        return user.locations
    return (members.DEFAULT_LOCATION,)


def _objection(backend: members.Backend, replica: catalog.Replica, locations: tuple[str, ...]) -> str | None:
    if replica.bad or replica.missed_writes:
        return f"replica on backend {backend.id} is bad or lacks a version"
    if not backend.alive or backend.query_disabled:
        return f"replica's backend {backend.id} does not exist or not alive"
    if locations and backend.location not in locations:
        return (
            f"Replica on backend {backend.id} with tag {backend.location}, "
            f"which is not in user's resource tag: MergedComputeGroup name={','.join(locations)} "
        )
    return None
