"""Members as the master remembers them. What it remembers can be a heartbeat behind the truth."""

import dataclasses
import math
from typing import NamedTuple

from doris_admin_operator.sandbox.doris.state import catalog, processes, volumes

FOLLOWER = "FOLLOWER"
DEFAULT_LOCATION = catalog.DEFAULT_LOCATION


class Address(NamedTuple):
    host: str
    port: int

    def __str__(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"


def parse_address(text: str) -> Address | None:
    host, _, port = text.strip().rpartition(":")
    if not host or not port.isdecimal() or not 0 < int(port) < 65536:
        return None
    return Address(host.strip("[]"), int(port))


@dataclasses.dataclass(eq=False, slots=True, kw_only=True)
class Member:
    address: Address
    alive: bool = False
    error: str = ""
    # The process that answered the last good heartbeat.
    process: processes.Process | None = dataclasses.field(default=None, repr=False)
    live_since: float | None = None
    dead_since: float | None = None

    @property
    def host(self) -> str:
        return self.address.host


@dataclasses.dataclass(eq=False, slots=True, kw_only=True)
class Frontend(Member):
    name: str
    role: str
    # The volume that holds its journal. A follower has no vote until it has one.
    volume: volumes.Volume | None = None
    joined: bool = False
    # Its version and start time are not in the journal, so a new master knows them only once it has answered.
    heard_by_master: bool = False
    # While it follows, its journal id is `edits_seen` plus the master's timestamps so far.
    following: bool = False
    edits_seen: int = 0
    journal_id: int = 0


@dataclasses.dataclass(eq=False, slots=True, kw_only=True)
class Backend(Member):
    id: int
    location: str = DEFAULT_LOCATION
    # Its tags of other types, which place nothing.
    other_tags: dict[str, str] = dataclasses.field(default_factory=dict)
    # Each location on which it has held a replica. The set is the ledger's, and outlives it.
    locations_held: set[str] = dataclasses.field(default_factory=set, repr=False)
    compute_only: bool = False
    decommissioned: bool = False
    shutting_down: bool = False
    query_disabled: bool = False
    load_disabled: bool = False
    replicas: dict[int, catalog.Replica] = dataclasses.field(default_factory=dict, repr=False)
    # While it reports, it has done so each minute since `reported_at`.
    reporting: bool = False
    reported_at: float | None = None
    report_due: float | None = None
    # A new backend is alive for a moment before it has reported its disks.
    disks_shown_from: float = math.inf
    wal_empty_at: float | None = None
    wal_unknown_since: float | None = None
    # In decoupled mode.
    group_id: str | None = None
    draining_since: float | None = None
    cached_tablets: int = 0

    @property
    def schedulable(self) -> bool:
        return self.alive and not self.decommissioned and not self.shutting_down

    @property
    def takes_replicas(self) -> bool:
        return self.schedulable and not self.compute_only

    @property
    def disks(self) -> tuple[volumes.Volume, ...]:
        return self.process.volumes if self.process else ()

    @property
    def tablet_count(self) -> int:
        return len(self.replicas) + self.cached_tablets

    def add_replica(self, tablet: catalog.Tablet, volume: volumes.Volume) -> None:
        tablet.replicas[self.id] = self.replicas[tablet.id] = catalog.Replica(self.id, volume)
        tablet.most_replicas = max(tablet.most_replicas, len(tablet.replicas))
        volume.data_bytes += tablet.size
        self.locations_held.add(self.location)

    def retag(self, tags: dict[str, str]) -> None:
        self.location = tags["location"]
        self.other_tags = {kind: value for kind, value in tags.items() if kind != "location"}
        if self.replicas:
            self.locations_held.add(self.location)

    def remove_replica(self, tablet: catalog.Tablet) -> None:
        del self.replicas[tablet.id]
        volume = tablet.replicas.pop(self.id).volume
        volume.data_bytes = max(0, volume.data_bytes - tablet.size)


@dataclasses.dataclass(eq=False, slots=True, kw_only=True)
class Broker(Member):
    name: str
