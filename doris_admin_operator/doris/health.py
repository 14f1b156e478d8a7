"""The state of the data, and the settings that govern its moves."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from doris_admin_operator.doris import errors, rows
from doris_admin_operator.doris.catalog import INTERNAL_DATABASE


@dataclass(frozen=True, slots=True)
class TabletHealth:
    total: int = 0
    healthy: int = 0
    replica_missing: int = 0
    version_incomplete: int = 0
    force_redundant: int = 0
    colocate_mismatch: int = 0
    need_further_repair: int = 0
    unrecoverable: int = 0
    cloning: int = 0
    unrecoverable_internal: int = 0
    """Those of `unrecoverable` that belong to Doris's own tables."""
    on_other_tags: int = 0
    """Tablets with a replica on a backend whose location is not in their allocation, as after a change of its tag."""
    redundant: int = 0
    """Tablets with a replica too many, as between a copy and the deletion of what was copied."""

    @classmethod
    def from_rows(cls, result: Sequence[rows.Row]) -> Self:
        row = next((row for row in result if row.get("DbId") == "Total"), None)
        if row is None:
            raise errors.Malformed("Doris's tablet health has no Total row")
        return cls(
            total=rows.integer(row, "TabletNum"),
            healthy=rows.integer(row, "HealthyNum"),
            replica_missing=rows.integer(row, "ReplicaMissingNum"),
            version_incomplete=rows.integer(row, "VersionIncompleteNum"),
            force_redundant=rows.integer(row, "ForceRedundantNum", 0),
            colocate_mismatch=rows.integer(row, "ColocateMismatchNum", 0),
            need_further_repair=rows.integer(row, "NeedFurtherRepairNum", 0),
            unrecoverable=rows.integer(row, "UnrecoverableNum"),
            on_other_tags=rows.integer(row, "ReplicaMissingForTagNum", 0),
            redundant=rows.integer(row, "RedundantNum", 0) + rows.integer(row, "ColocateRedundantNum", 0),
            cloning=rows.integer(row, "CloningNum", 0),
            unrecoverable_internal=sum(
                rows.integer(each, "UnrecoverableNum") for each in result if each.get("DbName") == INTERNAL_DATABASE
            ),
        )


@dataclass(frozen=True, slots=True)
class Settings:
    """The master's settings. The defaults are Doris's."""

    high_watermark_percent: int = 85
    min_left_bytes: int = 2 * 1024**3
    disable_balance: bool = False
    disable_colocate_balance: bool = False
    disable_tablet_scheduler: bool = False
    drop_backend_after_decommission: bool = True
    min_load_replicas: int | None = None
    recycle_bin_seconds: int = 86400

    @classmethod
    def from_rows(cls, result: Sequence[rows.Row]) -> Self:
        values = {rows.text(row, "Key"): row.get("Value") for row in result}
        return cls(
            high_watermark_percent=rows.integer(values, "storage_high_watermark_usage_percent"),
            min_left_bytes=rows.integer(values, "storage_min_left_capacity_bytes"),
            disable_balance=rows.flag(values, "disable_balance"),
            disable_colocate_balance=rows.flag(values, "disable_colocate_balance"),
            disable_tablet_scheduler=rows.flag(values, "disable_tablet_scheduler"),
            drop_backend_after_decommission=rows.flag(values, "drop_backend_after_decommission"),
            min_load_replicas=max(rows.integer(values, "min_load_replica_num", 0), 0) or None,
            recycle_bin_seconds=rows.integer(values, "catalog_trash_expire_second"),
        )


@dataclass(frozen=True, slots=True)
class HttpHealth:
    online_backends: int
    total_backends: int
