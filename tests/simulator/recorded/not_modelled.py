"""Every recorded reply that is not compared, and why."""

import re
from typing import NamedTuple


class Gap(NamedTuple):
    reason: str
    # Found in the statement of each entry, so that an index cannot come to mean another entry.
    statement: str
    # Indices, by recording.
    entries: dict

    def covers(self, entry):
        return entry.index in self.entries.get(entry.recording, ()) and re.search(self.statement, entry.statement)


GAPS = (
    Gap(
        "A fault of the stand-in backend, not a reply of Doris.",
        "information_schema.partitions",
        {"contract-reads": [69]},
    ),
    Gap("Every bucket exists in the simulated storage.", "s3://nobucket", {"backup-awkward": [1]}),
    Gap(
        "A colocated tablet counts as VersionIncomplete while it is cloned. Here it stays ColocateMismatch until then.",
        "tablet_health",
        {"backend-emptied": [22]},
    ),
    Gap(
        "What is dropped by force stays in the recycle bin for some seconds. Here it is gone at once.",
        "RECYCLE BIN",
        {"view-with-lost-replicas": [14]},
    ),
    Gap(
        "Recovery mode beside a live quorum splits the cluster in two. A cluster has only one journal here.",
        "SHOW|CREATE DATABASE",
        {"recovery-flag-left-on": range(8)},
    ),
    Gap(
        "Queries are not planned or run, and only the operator's system tables exist.",
        r"^(EXPLAIN|SELECT \*|DESC) ",
        {
            "users-tables": range(5),
            "zones-database-property": [12, 13],
            "zones-forced-at-run-time": [10],
            "zones-forced-in-conf": [34],
            "zones-move": [10, 11, 14],
        },
    ),
    Gap(
        "Statements that the operator does not send and the simulator lacks.",
        r"^SHOW (TABLETS|REPLICA STATUS|DYNAMIC|CREATE (DATABASE|USER)|DATA$)|ALTER MATER| LIKE shop|_LOCK",
        {
            "users-passwords-and-limits": [7, 8, 21, 27],
            "zones-database-property": [1],
            "zones-forced-at-run-time": [11],
            "zones-forced-in-conf": [26, 30],
            "zones-move": [25, 28, 30, 37, 42, 55],
            "zones-move-views": [12],
            "zones-outage": [7],
        },
    ),
    Gap(
        "Colocate groups cannot be listed or altered. These replies need that, or show a fault of Doris's in it.",
        r"colocation_group|COLOCATE GROUP|contract_co\.t$|shop\.pmv$|shop\.co1$|tablet_health",
        {
            "zones-colocate-failover": [3, 5, 6, 8],
            "zones-forced-in-conf": [33],
            "zones-move": [9, 34, 35, 45, 57, 58, 59, 60],
            "zones-outage": [6],
        },
    ),
    Gap(
        "Databases have no quotas, and cannot be altered.",
        r"quota|ALTER DATABASE|'/dbs'",
        {"users-passwords-and-limits": [17, 18, 19, 20, 22, 23, 24, 25, 26], "zones-database-property": [14]},
    ),
    Gap(
        "Of a user's properties there is only max_user_connections, and it cannot be shown.",
        "PROPERTY",
        {"users-passwords-and-limits": range(9, 15), "zones-forced-in-conf": [35], "zones-move": [13]},
    ),
    Gap(
        "No roles but the built-in ones, no host in a user's identity, no grants on columns, catalogs or resources.",
        r"(?i)role|'reader'|'ann'|ALL GRANTS|_PRIV\(",
        {"users-grants": [*range(3, 7), 8, 15, 21, 25, *range(28, 39), *range(40, 46), 47, 48, 50, 53]},
    ),
)


def lists(entry):
    return any(gap.covers(entry) for gap in GAPS)
