"""Whether Doris has spread the data evenly over the backends of each location tag."""

from collections.abc import Sequence
from dataclasses import dataclass

from doris_admin_operator.doris import catalog, rows


@dataclass(frozen=True, slots=True)
class Balance:
    scheduled_tablets: int = 0


def read_balance(read: catalog.Read, locations: Sequence[str]) -> Balance:
    counts = {rows.text(row, "Item"): rows.integer(row, "Number", 0) for row in read("show_cluster_balance")}
    return Balance(counts.get("pending_tablets", 0) + counts.get("running_tablets", 0))
