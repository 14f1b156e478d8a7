"""Whether the storage class that members are to move to exists. It is asked only during such an edit."""

import contextlib
from collections.abc import Sequence

from doris_admin_operator.api import kinds
from doris_admin_operator.api.cluster import groups, volumes
from doris_admin_operator.plan.model import memory
from doris_admin_operator.runtime.ports import KubeError, Reader


def missing(
    reader: Reader, cluster: groups.Cluster, claims: Sequence[kinds.Object], stored: kinds.Object | None
) -> frozenset[str]:
    """The newly named classes that do not exist. An operator that may not read classes takes them to."""
    named = {volume.claim.get("storageClassName") for group in cluster.groups for volume in volumes.declared(group)}
    unproven = (
        named
        - {None, ""}
        - {claim["spec"].get("storageClassName") for claim in claims if claim["spec"].get("volumeName")}
    )
    absent = set()
    for name in sorted(map(str, unproven - _settled(stored))) if unproven and claims else ():
        with contextlib.suppress(KubeError):
            if reader.get(kinds.STORAGE_CLASS, "", name) is None:
                absent.add(name)
    return frozenset(absent)


def _settled(stored: kinds.Object | None) -> set[str | None]:
    """The classes that the spec has named for a while, with no member about to move to them."""
    with contextlib.suppress(memory.UnreadableMemory):
        asked = [
            volume for group in (memory.load(stored) or memory.Memory()).volumes.values() for volume in group.values()
        ]
        return {each.storage_class for each in asked} - {each.storage_class for each in asked if each.changes_class}
    return set()
