"""How long things take in Doris, in seconds, and so how long the planner waits for them."""

from dataclasses import astuple, dataclass


@dataclass(frozen=True, slots=True)
class Timings:
    second: float = 1
    """What a setting in seconds is multiplied by."""
    rest_poll: float = 10
    busy_poll: float = 1
    health_poll: float = 60
    heartbeat: float = 10
    """What Doris says of a member can be this old."""
    tablet_report: float = 60
    """An emptied backend reads healthy for this long."""
    wal_refresh: float = 5
    wal_check: float = 15
    """The init container that looks for unflushed loads has ended by then, if it found any."""
    wal_give_up: float = 180
    """Doris stops waiting for the loads of a backend that has been dead this long."""
    view_lag: float = 30
    """In decoupled mode, the FE's list of members follows the MetaService's this late."""
    registration: float = 30
    """An entry script has registered its member by then, if it is going to."""
    readmission: float = 180
    """An emptied FE has been let back in under its old name by then, if it is going to be."""
    election: float = 60
    """An FE can be unready for this long with nothing wrong with it."""
    startup: float = 600
    """A member that is not back by then needs a person."""
    stall: float = 300
    repair: float = 3600
    job_patience: float = 3600
    """A backup or a restore lets a roll or a scale-in go first for this long."""
    turn: float = 60
    """Resources that share a Doris may each take a pod away for this long, in turn. At 0 they take no turns."""
    rival_quiet: float = 120
    first_retry: float = 2
    last_retry: float = 60
    last_refused_retry: float = 600
    """Each try of a statement is a record, and the audit history is bounded."""

    def faster(self, speed: float) -> "Timings":
        """The timings for a Doris whose clock runs `speed` times faster, as the sandbox's does."""
        return Timings(*(seconds / speed for seconds in astuple(self)))
