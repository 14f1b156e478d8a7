"""Reading a replica allocation from properties, and the setting that overrides them all."""

import re

from doris_admin_operator.sandbox.doris import errors
from doris_admin_operator.sandbox.doris.state import catalog, members, processes

_DEMAND = re.compile(r"\s*tag\.location\.(\w+)\s*:\s*(\d+)\s*")


def forced(frontend: processes.Process | None) -> catalog.Allocation | None:
    written = frontend and frontend.setting("force_olap_table_replication_allocation")
    return parse(written) if written else None


def parse(written: str) -> catalog.Allocation:
    demands = [_DEMAND.fullmatch(part) for part in written.split(",")]
    allocation = {demand[1]: int(demand[2]) for demand in demands if demand}
    if not all(demands) or not all(allocation.values()):
        raise errors.refusal(f"Invalid replication allocation property: {written}")
    return allocation


def read(properties: dict[str, str], prefix: str = "") -> catalog.Allocation | None:
    written = properties.get(f"{prefix}replication_allocation")
    if written is None and f"{prefix}replication_num" in properties:
        written = f"tag.location.{members.DEFAULT_LOCATION}: {properties[f'{prefix}replication_num']}"
    return None if written is None else parse(written)
