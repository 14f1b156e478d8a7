"""Colocate groups, whose allocation may say one thing and whose buckets another.

Tables that were created with no replication of their own share one allocation in the master's memory, and ALTER
COLOCATE GROUP overwrites it. Other groups then show the new allocation, though their buckets have not moved.
"""

import re
from dataclasses import dataclass, field

from doris_admin_operator.doris import catalog, errors, rows
from doris_admin_operator.doris.replication import Allocation

_GROUP_ID = re.compile(r"(\d+)\.(\d+)", re.ASCII)
_LOCATION = re.compile(r'\{"location" ?: ?"([^"]+)"\}')


@dataclass(frozen=True, slots=True)
class ColocateGroup:
    """Tables whose buckets share their backends."""

    table_ids: frozenset[int]
    """Without those in the recycle bin."""
    allocation: Allocation
    is_stable: bool = True
    buckets_follow: bool = True
    """Whether its buckets have as many backends on each tag as the allocation says."""

    def has(self, allocation: Allocation) -> bool:
        return self.allocation == allocation and self.buckets_follow


@dataclass(slots=True)
class ColocateGroups:
    """Reads the groups. Their buckets take a statement for each, so those are read only when an allocation changes."""

    _known: dict[str, tuple[Allocation, bool]] = field(default_factory=dict)
    _was_altered: bool = False

    def read(self, read: catalog.Read) -> tuple[tuple[ColocateGroup, ...], bool]:
        """The groups, and whether one has changed by itself, as at an election."""
        groups, known, has_changed = [], {}, False
        for row in read("show_colocate_groups"):
            key = rows.text(row, "GroupId")
            allocation = Allocation.parse(rows.text(row, "GroupName"), rows.text(row, "ReplicaAllocation"))
            before = self._known.get(key)
            is_same = before is not None and before[0] == allocation
            has_changed |= before is not None and not is_same
            follow = before[1] if before and is_same else _buckets_follow(read, row, allocation)
            known[key] = allocation, follow
            # A table in the recycle bin has a star after its id.
            listed = (each.strip() for each in (row.get("TableIds") or "").split(","))
            table_ids = frozenset(int(each) for each in listed if each.isdecimal())
            groups.append(ColocateGroup(table_ids, allocation, rows.flag(row, "IsStable"), follow))
        by_itself = has_changed and not self._was_altered
        self._known, self._was_altered = known, False
        return tuple(groups), by_itself

    def doubt(self) -> None:
        """Note that a group has been altered."""
        self._known, self._was_altered = {key: known for key, known in self._known.items() if known[1]}, True


def _buckets_follow(read: catalog.Read, group: rows.Row, allocation: Allocation) -> bool:
    ids = _GROUP_ID.fullmatch(rows.text(group, "GroupId"))
    if ids is None:
        raise rows.malformed(group, "GroupId", "two numbers")
    try:
        buckets = read("show_colocate_buckets", database_id=ids[1], group_id=ids[2])
    except errors.Refused as error:
        if catalog.is_general(error):
            raise
        # It has just been dropped.
        return True
    # A group has no buckets until one of its tables has a partition.
    columns = ((_LOCATION.fullmatch(column), cell) for row in buckets[:1] for column, cell in row.items())
    found = {location[1]: len(cell.split(",")) for location, cell in columns if location and cell}
    return not found or Allocation.of(found) == allocation
