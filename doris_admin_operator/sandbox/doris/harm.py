"""The harm that a cluster has suffered. The counts follow the truth, not what the master believes."""

from __future__ import annotations

import dataclasses


@dataclasses.dataclass(slots=True)
class Harm:
    # No complete replica is left on any volume of any member, or the metadata is lost.
    tablets_lost: int = 0
    # Tablets in the recycle bin that RECOVER would bring back with no replica.
    recycled_tablets_lost: int = 0
    # Times that a tablet lost the live replicas that a load needs, and the seconds in which any was without them.
    tablets_unavailable: int = 0
    unavailable_seconds: float = 0
    # Times that a tablet lost its last live replica, though a volume may still hold one.
    tablets_unreadable: int = 0
    seconds_without_quorum: float = 0
    master_changes: int = 0
    # Acknowledged group commits that can never be flushed.
    loads_lost: int = 0
    # Acknowledged group commits that a dead backend had on its volume when it was dropped.
    loads_stranded: int = 0
    second_clusters: int = 0
    # Clusters with no FE volume left.
    metadata_lost: int = 0

    def __add__(self, other: Harm) -> Harm:
        return Harm(*(getattr(self, name) + getattr(other, name) for name in _COUNTS))

    def copy(self) -> Harm:
        return dataclasses.replace(self)


_COUNTS = tuple(field.name for field in dataclasses.fields(Harm))


@dataclasses.dataclass(slots=True)
class Ledger:
    totals: Harm = dataclasses.field(default_factory=Harm)
    outdated: bool = False
    lost: set[int] = dataclasses.field(default_factory=set)
    lost_in_the_bin: set[int] = dataclasses.field(default_factory=set)
    unavailable: set[int] = dataclasses.field(default_factory=set)
    unreadable: set[int] = dataclasses.field(default_factory=set)
    # Neither of these is ever emptied: the tablets that have lacked a replica, and each host's locations with data.
    ever_short: set[int] = dataclasses.field(default_factory=set)
    locations_held: dict[str, set[str]] = dataclasses.field(default_factory=dict)
