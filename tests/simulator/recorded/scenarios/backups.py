"""Repositories, backups and restores."""

from doris_admin_operator.sandbox.doris.state import catalog
from tests.simulator.recorded import setups

SHOP = ["it's a `订单\" table", "co1", "ssd", "co2", "auto_empty", "cold", "minload", "plain", "dyn", "parts"]


def _compare_jobs(replay):
    """Compare the rest, and give each job time to reach its recorded state."""
    doris = replay.doris
    for entry in list(replay.pending):
        replay.world.faults.storage_down = entry.state == "Nothing listens at the endpoint."
        if entry.error and "read only repository" in entry.state and entry.statement.startswith("DROP REPOSITORY"):
            # This check's second successful DROP is not recorded, because its reply was the same as the first.
            doris.sql(entry.statement)
        if entry.statement.startswith("CREATE DATABASE IF NOT EXISTS `contract_"):
            setups.drop_contract_databases(doris)
        replay.compare(entry.index, within=120 if "State" in (entry.columns or ()) else 0)


def backup_with_timeout(replay):
    setups.cluster(replay)
    _compare_jobs(replay)


def contract_backups_without_timeout(replay):
    setups.cluster(replay)
    _compare_jobs(replay)


def backup_awkward(replay):
    doris = replay.deploy(frontends=1, backends=4)
    create = doris.cluster.create_table
    for name in SHOP:
        create("shop", name, buckets=1)
    create("shop", "v", kind=catalog.TableKind.VIEW)
    for database in "shop", "mvs":
        create(database, "mv", buckets=1, kind=catalog.TableKind.MATERIALIZED_VIEW)
    create("订单", "N/A", buckets=1)
    create("tmpp", "t", buckets=1)
    doris.sql("ALTER TABLE tmpp.t ADD TEMPORARY PARTITION staging VALUES LESS THAN (10)")
    setups.databases(doris, "emptydb")
    _compare_jobs(replay)


SCENARIOS = (backup_with_timeout, contract_backups_without_timeout, backup_awkward)
