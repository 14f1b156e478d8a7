"""The census of the tables, for a status that speaks of all of them."""

import collections
from collections.abc import Sequence

from doris_admin_operator.doris import census, health, members
from doris_admin_operator.doris.replication import Allocation, Source


class WholeCensus(census.Census):
    """A census that says whether it is whole, and notices replicas going from one location tag to another."""

    def __init__(self) -> None:
        super().__init__()
        self._by_location: collections.Counter[str] = collections.Counter()
        self._were_misplaced = False
        self._whole_summary: object = None

    @property
    def is_whole(self) -> bool:
        """Whether its summary covers every table that was there at the last count."""
        summary = self.summary()
        if self._whole_summary is not summary:
            is_listed = bool(self._databases) and all(each.listed_with for each in self._databases.values())
            if not is_listed or any(table.read_at is None for _, table in self._tables()):
                return False
            self._whole_summary = summary
        return True

    @property
    def allocations(self) -> frozenset[Allocation]:
        """The allocations of the partitions that have been read."""
        return frozenset(each.allocation for each in self.summary().demands if each.source is Source.PARTITIONS)

    def notice_moves(self, backends: Sequence[members.Backend], tablets: health.TabletHealth) -> None:
        """Have every table read again once replicas have changed tags. A table's counts do not show that."""
        before, self._by_location = self._by_location, collections.Counter()
        for backend in backends:
            self._by_location[backend.location] += backend.tablets
        has_shifted = before != self._by_location and before.total() == self._by_location.total()
        if not tablets.on_other_tags and (has_shifted or self._were_misplaced):
            for database in self._databases.values():
                self.doubt(database.counts.name)
        self._were_misplaced = tablets.on_other_tags > 0
