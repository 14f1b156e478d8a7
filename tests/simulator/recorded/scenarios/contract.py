"""The contract suite's recordings. They leave out each check's cleaning up, and polls whose reply did not change."""

import itertools

from tests.simulator.recorded import setups


def _compare_checks(replay):
    """Compare the rest. Each check, and each of its cases, starts by creating a database."""
    for last, entry in itertools.pairwise(list(replay.pending)):
        if "CREATE DATABASE" in entry.statement or entry.state != last.state:
            replay.compare(last.index)
            setups.drop_contract_databases(replay.doris)
    replay.compare()


def contract_reads(replay):
    setups.cluster(replay)
    _compare_checks(replay)


def contract_users(replay):
    setups.cluster(replay)
    _compare_checks(replay)


def contract_membership(replay):
    doris = setups.cluster(replay)
    replay.compare(18)
    setups.drop_contract_databases(doris)
    replay.compare(22)
    replay.compare(23, within=120)
    replay.compare(26)
    replay.compare(27, within=10)
    replay.compare()


SCENARIOS = (contract_reads, contract_users, contract_membership)
