"""The FE settings that the model knows, with Doris's defaults."""

from typing import NamedTuple


class Setting(NamedTuple):
    default: str
    type: str
    mutable: bool = True
    master_only: bool = True


FRONTEND = {
    "backup_job_default_timeout_ms": Setting("86400000", "int"),
    "catalog_trash_expire_second": Setting("86400", "long"),
    "colocate_group_relocate_delay_second": Setting("1800", "long"),
    "disable_balance": Setting("false", "boolean"),
    "disable_colocate_balance": Setting("false", "boolean"),
    "disable_tablet_scheduler": Setting("false", "boolean"),
    "drop_backend_after_decommission": Setting("true", "boolean"),
    "enable_all_http_auth": Setting("false", "boolean", mutable=False, master_only=False),
    "enable_cloud_restore_job": Setting("false", "boolean"),
    "enable_fqdn_mode": Setting("false", "boolean", mutable=False, master_only=False),
    "enable_https": Setting("false", "boolean", mutable=False, master_only=False),
    "enable_ssl": Setting("false", "boolean", mutable=False, master_only=False),
    "ignore_backup_not_support_table_type": Setting("false", "boolean"),
    "ignore_backup_tmp_partitions": Setting("false", "boolean"),
    "max_backup_restore_job_num_per_db": Setting("10", "int"),
    "meta_delay_toleration_second": Setting("300", "int", master_only=False),
    "min_load_replica_num": Setting("-1", "short"),
    "ssl_force_client_auth": Setting("false", "boolean", mutable=False, master_only=False),
    "storage_flood_stage_left_capacity_bytes": Setting(str(2**30), "long"),
    "storage_flood_stage_usage_percent": Setting("95", "int"),
    "storage_high_watermark_usage_percent": Setting("85", "int"),
    "storage_min_left_capacity_bytes": Setting(str(2 * 2**30), "long"),
    "tablet_repair_delay_factor_second": Setting("60", "long"),
}

BACKEND = {
    "be_node_role": Setting("mix", "string"),
    "enable_brpc_builtin_services": Setting("true", "boolean"),
    "grace_shutdown_post_delay_seconds": Setting("30", "int"),
    "grace_shutdown_wait_seconds": Setting("120", "int"),
}

ALL = FRONTEND | BACKEND


def accepts(key: str, value: str) -> bool:
    match ALL[key].type:
        case "boolean":
            return value.lower() in ("true", "false")
        case "short" | "int" | "long":
            return value.removeprefix("-").isdecimal()
    return True
