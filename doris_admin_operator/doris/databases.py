"""A database's quotas and properties."""

from collections.abc import Mapping
from enum import StrEnum

from doris_admin_operator.doris import catalog, quoting, replication, rows

ALLOCATION = "replication_allocation"
VAULT = "storage_vault_name"

_LARGEST_QUOTA = 2**63 - 1


class Quota(StrEnum):
    DATA = "DATA"
    REPLICA = "REPLICA"
    TRANSACTION = "TRANSACTION"


def read_quotas(read: catalog.Read) -> dict[str, Mapping[str, int]]:
    """Each database's quotas. That of data is rounded."""
    return {
        rows.text(row, "DbName"): {
            Quota.DATA: min(rows.size(row, "Quota"), _LARGEST_QUOTA),
            Quota.REPLICA: rows.integer(row, "ReplicaQuota"),
            Quota.TRANSACTION: rows.integer(row, "TransactionQuota"),
        }
        for row in read("show_quotas", slow=True)
    }


def reads_as(quota: str, wanted: int, listed: int) -> bool:
    """Whether Doris would list that quota so. It shows bytes to three decimals of a unit up to TB."""
    unit = max(1024**power for power in range(5) if 1024**power <= max(listed, 1))
    return abs(wanted - listed) <= (unit * 0.00051 if quota == Quota.DATA else 0)


def read_properties(read: catalog.Read, database: str) -> dict[str, str]:
    listed = read("show_create_database", database=quoting.identifier(database, "database name"))
    return replication.properties_in(rows.text(listed[0], "Create Database")) if listed else {}
