"""Switches for the behaviour that is unconfirmed, varies between sites, or goes wrong."""

import dataclasses


@dataclasses.dataclass(slots=True)
class Faults:
    # Whether the journal takes back an empty FE at a registered address.
    readmit_empty_frontends: bool = True
    # The host that has the most journal in each election in which it stands, and so wins.
    preferred_master: str | None = None
    # As under a write load: the seed decides which follower has the most journal.
    followers_differ: bool = False
    # Whether a network policy keeps clients from the FEs' `edit_log_port`.
    journal_port_blocked: bool = False

    # Changes to the columns of every SHOW.
    add_columns: bool = False
    drop_columns: frozenset[str] = frozenset()
    reverse_columns: bool = False

    # Each entry acts once, on the next statement that contains the text, in any case.
    lose_reply_to: list[str] = dataclasses.field(default_factory=list)
    refuse: dict[str, str] = dataclasses.field(default_factory=dict)

    # Zero stalls every drain and repair.
    clone_bytes_per_second: float = 100 * 2**20
    # From a backend's first heartbeat after a start to its first report of tablets. The default is the longest.
    first_report_seconds: float = 60
    # How long a backend that is told to stop still has queries running.
    query_seconds: float = 0
    # From a backend's last group commit to its WAL being empty.
    wal_flush_seconds: float = 30
    # Added to the time that the FE takes to see a change in the MetaService.
    view_delay_seconds: float = 0

    # The object store's secret keys, by access key. While there are none, it takes any.
    storage_keys: dict[str, str] = dataclasses.field(default_factory=dict, repr=False)
    storage_down: bool = False
    # How long a backup uploads, or a restore downloads.
    transfer_seconds: float = 20
    # Each message cancels one job, as its transfer ends.
    job_failures: list[str] = dataclasses.field(default_factory=list)
