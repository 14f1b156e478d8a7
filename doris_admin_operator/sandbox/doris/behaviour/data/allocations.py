"""Reading a replica allocation from properties, checking it, and the setting that overrides them all."""

import re
from collections.abc import Iterator

from doris_admin_operator.sandbox.doris import errors
from doris_admin_operator.sandbox.doris.state import catalog, members, processes
from doris_admin_operator.sandbox.doris.state.cluster import ClusterState

FORCED = "force_olap_table_replication_allocation"
_TAG_VALUE = re.compile(r"[a-zA-Z][a-zA-Z0-9_]{0,32}")


def checked_tag(value: str) -> str:
    value = value.replace(" ", "")
    if not _TAG_VALUE.fullmatch(value):
        raise errors.refusal(f"Invalid tag value format: {value}")
    return value


def describe_tag(location: str) -> str:
    return f'{{"location" : "{location}"}}'


def is_named(properties: dict[str, str], prefix: str = "") -> bool:
    return f"{prefix}replication_num" in properties or f"{prefix}replication_allocation" in properties


def read(
    cluster: ClusterState, frontend: processes.Process, properties: dict[str, str], prefix: str = ""
) -> catalog.Allocation | None:
    """Return the allocation that the FE forces, or else the one in the properties.

    `replication_num` is the one form that is not checked against the backends here.
    """
    written = frontend.setting(FORCED)
    if not written and (number := properties.get(f"{prefix}replication_num")) is not None:
        if not number.isdecimal() or not int(number):
            raise errors.refusal("Replication num should between 1 and 32767")
        return {members.DEFAULT_LOCATION: int(number)}
    if not written and f"{prefix}replication_allocation" not in properties:
        return None
    allocation: catalog.Allocation = {}
    for location, count in _demands(written or properties[f"{prefix}replication_allocation"]):
        allocation[location] = count
        check_placeable(cluster, allocation)
    return allocation


def implicit(cluster: ClusterState) -> catalog.Allocation:
    """Return the allocation of a table that names none.

    Once ALTER COLOCATE GROUP has overwritten it, the journal keeps it for new tables, so they get a copy.
    """
    shared = cluster.catalog.implicit_allocation
    return shared if shared == catalog.stock_allocation() else dict(shared)


def _demands(written: str) -> Iterator[tuple[str, int]]:
    for part in written.replace(" ", "").rstrip(",").split(","):
        tag, _, count = part.partition(":")
        if not count.isdecimal():
            raise errors.refusal(f"Invalid replication allocation property: {part}")
        if not tag.startswith("tag.location"):
            raise errors.refusal(f"Invalid replication allocation tag property: {part}")
        yield checked_tag(tag.removeprefix("tag.location").replace(".", "")), int(count)


def check_placeable(cluster: ClusterState, allocation: catalog.Allocation) -> None:
    """Refuse more replicas on a location than it has backends to take them now, and none at all."""
    if cluster.cloud:
        return
    wanted, alive = sum(allocation.values()), sum(backend.alive for backend in cluster.backends.values())
    if wanted > alive:
        raise errors.refusal(
            "replication num should be less than the number of available backends. "
            f"replication num is {wanted}, available backend num is {alive}"
        )
    locations = [backend.location for backend in cluster.backends.values() if backend.takes_replicas]
    if not all(0 < count <= locations.count(location) for location, count in allocation.items()):
        raise too_few_backends(allocation)


def lack_of_hosts(cluster: ClusterState, allocation: catalog.Allocation) -> errors.SqlError | None:
    """Return the refusal of more replicas on a location than it lists backends. Dead and leaving ones count."""
    locations = [backend.location for backend in cluster.backends.values() if not backend.compute_only]
    for location, count in allocation.items():
        if count > locations.count(location) and not cluster.cloud:
            return errors.refusal(
                f"Failed to find enough host with tag({describe_tag(location)}) in all backends. need: {count}"
            )
    return None


def too_few_backends(allocation: catalog.Allocation) -> errors.SqlError:
    return errors.refusal(
        "Failed to find enough backend, please check the replication num,replication tag and storage medium "
        f"and avail capacity of backends. Wanted: {catalog.describe(allocation)}"
    )
