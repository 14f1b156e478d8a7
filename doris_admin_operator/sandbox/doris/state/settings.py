"""The FE settings that the model knows, with Doris's defaults."""

from typing import NamedTuple


class Setting(NamedTuple):
    default: str
    type: str
    mutable: bool = True
    master_only: bool = True
    # Doris lists such a setting with `experimental_` before its name, and takes either name.
    experimental: bool = False


FRONTEND = {
    "backup_job_default_timeout_ms": Setting("86400000", "int"),
    "catalog_trash_expire_second": Setting("86400", "long"),
    "colocate_group_relocate_delay_second": Setting("1800", "long"),
    "disable_balance": Setting("false", "boolean"),
    "disable_colocate_balance": Setting("false", "boolean"),
    "disable_tablet_scheduler": Setting("false", "boolean"),
    "drop_backend_after_decommission": Setting("true", "boolean"),
    "enable_all_http_auth": Setting("false", "boolean", master_only=False, experimental=True),
    "enable_cloud_restore_job": Setting("false", "boolean", experimental=True),
    "enable_fqdn_mode": Setting("false", "boolean", mutable=False, master_only=False, experimental=True),
    "enable_https": Setting("false", "boolean", mutable=False, master_only=False, experimental=True),
    "enable_ssl": Setting("false", "boolean", mutable=False, master_only=False, experimental=True),
    "force_olap_table_replication_allocation": Setting("", "String", master_only=False),
    "initial_root_password": Setting("", "String", mutable=False),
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

# These have no effect here.
FRONTEND |= {
    "disable_backend_black_list": Setting("false", "boolean", master_only=False),
    "disable_colocate_balance_between_groups": Setting("false", "boolean"),
    "disable_datev1": Setting("true", "boolean", master_only=False),
    "disable_decimalv2": Setting("true", "boolean", master_only=False),
    "disable_disk_balance": Setting("false", "boolean"),
    "disable_load_job": Setting("false", "boolean"),
    "disable_local_deploy_manager_drop_node": Setting("true", "boolean"),
    "disable_mini_load": Setting("true", "boolean", mutable=False, master_only=False),
    "disable_show_stream_load": Setting("false", "boolean"),
    "disable_storage_medium_check": Setting("false", "boolean"),
    "max_balancing_tablets": Setting("100", "int"),
    "qe_max_connection": Setting("1024", "int", mutable=False, master_only=False),
    "qe_slow_log_ms": Setting("5000", "long", master_only=False),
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
