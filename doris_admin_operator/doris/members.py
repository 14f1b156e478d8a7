"""Frontends, backends and brokers as Doris lists them."""

from dataclasses import dataclass
from enum import StrEnum
from typing import Self

from doris_admin_operator.doris import rows

DEFAULT_LOCATION = "default"


def address(host: str, port: int) -> str:
    """A member's `host:port`, as a statement names it."""
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"


class FrontendRole(StrEnum):
    FOLLOWER = "FOLLOWER"
    OBSERVER = "OBSERVER"


@dataclass(frozen=True, slots=True)
class Frontend:
    name: str
    host: str
    edit_log_port: int = 9010
    http_port: int = 8030
    query_port: int = 9030
    role: FrontendRole = FrontendRole.FOLLOWER
    is_master: bool = False
    cluster_id: str = "1"
    joined: bool = True
    alive: bool = True
    journal_id: int = 0
    last_start: str | None = None
    version: str | None = None
    error: str = ""
    connected: bool = False

    @property
    def address(self) -> str:
        return address(self.host, self.edit_log_port)

    @classmethod
    def from_row(cls, row: rows.Row) -> Self:
        try:
            role = FrontendRole(rows.text(row, "Role"))
        except ValueError:
            raise rows.malformed(row, "Role", "FOLLOWER or OBSERVER") from None
        alive = rows.flag(row, "Alive")
        return cls(
            name=rows.text(row, "Name"),
            host=rows.text(row, "Host"),
            edit_log_port=rows.integer(row, "EditLogPort"),
            http_port=rows.integer(row, "HttpPort", 0),
            query_port=rows.integer(row, "QueryPort", 0),
            role=role,
            is_master=rows.flag(row, "IsMaster"),
            cluster_id=rows.text(row, "ClusterId"),
            joined=rows.flag(row, "Join", alive),
            alive=alive,
            journal_id=rows.integer(row, "ReplayedJournalId"),
            last_start=rows.optional(row, "LastStartTime"),
            version=rows.optional(row, "Version"),
            error=rows.optional(row, "ErrMsg") or "",
            connected=rows.flag(row, "CurrentConnected", False),
        )


@dataclass(frozen=True, slots=True)
class Backend:
    """A row of SHOW BACKENDS.

    `compute_only` is None while Doris does not say, as for a dead backend. Times are in the FE's time zone.
    """

    id: int
    host: str
    heartbeat_port: int = 9050
    http_port: int = 8040
    brpc_port: int = 8060
    alive: bool = True
    decommissioned: bool = False
    shutting_down: bool = False
    tablets: int = 0
    data_bytes: int = 0
    available_bytes: int = 100 * 1024**3
    total_bytes: int = 100 * 1024**3
    max_disk_used_percent: float = 0.0
    location: str = DEFAULT_LOCATION
    other_tags: tuple[tuple[str, str], ...] = ()
    compute_only: bool | None = False
    compute_group_id: str | None = None
    compute_group_name: str | None = None
    last_start: str | None = None
    last_tablet_report: str | None = None
    version: str | None = None
    error: str = ""

    @property
    def address(self) -> str:
        return address(self.host, self.heartbeat_port)

    @classmethod
    def from_row(cls, row: rows.Row) -> Self:
        tags = rows.json_object(row, "Tag")
        status = rows.json_object(row, "Status") if rows.optional(row, "Status") else {}
        role = rows.optional(row, "NodeRole")
        return cls(
            id=rows.integer(row, "BackendId"),
            host=rows.text(row, "Host"),
            heartbeat_port=rows.integer(row, "HeartbeatPort"),
            http_port=rows.integer(row, "HttpPort", -1),
            brpc_port=rows.integer(row, "BrpcPort", -1),
            alive=rows.flag(row, "Alive"),
            decommissioned=rows.flag(row, "SystemDecommissioned"),
            shutting_down=status.get("isShutdown") is True,
            tablets=rows.integer(row, "TabletNum"),
            data_bytes=rows.size(row, "DataUsedCapacity"),
            available_bytes=rows.size(row, "AvailCapacity"),
            total_bytes=rows.size(row, "TotalCapacity"),
            max_disk_used_percent=rows.percent(row, "MaxDiskUsedPct" if "MaxDiskUsedPct" in row else "UsedPct"),
            location=tags.get("location") or DEFAULT_LOCATION,
            other_tags=tuple((key, str(value)) for key, value in tags.items() if key != "location" and value),
            compute_only=None if role is None else role == "computation",
            # Compute groups were called cloud clusters early in 3.0.
            compute_group_id=tags.get("compute_group_id") or tags.get("cloud_cluster_id"),
            compute_group_name=tags.get("compute_group_name") or tags.get("cloud_cluster_name"),
            last_start=rows.optional(row, "LastStartTime"),
            last_tablet_report=rows.unless_unset(status.get("lastSuccessReportTabletsTime")),
            version=rows.optional(row, "Version"),
            error=rows.optional(row, "ErrMsg") or "",
        )


@dataclass(frozen=True, slots=True)
class Broker:
    name: str
    host: str
    port: int = 8000
    alive: bool = True
    error: str = ""

    @property
    def address(self) -> str:
        return address(self.host, self.port)

    @classmethod
    def from_row(cls, row: rows.Row) -> Self:
        return cls(
            name=rows.text(row, "Name"),
            host=rows.text(row, "Host"),
            port=rows.integer(row, "Port"),
            alive=rows.flag(row, "Alive"),
            error=rows.optional(row, "ErrMsg") or "",
        )
