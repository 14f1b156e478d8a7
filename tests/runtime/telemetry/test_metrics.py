import dataclasses
import pathlib
import re

import prometheus_client
import pytest

from doris_admin_operator.api.cluster import status
from doris_admin_operator.runtime.telemetry import metrics, status_gauges
from tests.runtime import fakes

KEY = dataclasses.replace(fakes.SHOP, namespace="measured")
DRAIN = {
    "backends": 2,
    "tabletsLeft": 40,
    "tabletsAtStart": 100,
    "percent": 60,
    "startTime": "2020-01-01T00:00:00Z",
    "lastProgressTime": "2020-01-01T00:00:00Z",
}
HOLD = {"member": "be-3", "message": "", "override": ""}


def series():
    return {
        (sample.name.removeprefix(metrics.PREFIX), *list(sample.labels.values())[3:]): sample.value
        for family in prometheus_client.REGISTRY.collect()
        for sample in family.samples
        if sample.labels.get("cluster_namespace") == KEY.namespace
    }


def publish(model, schedules=(), **fields):
    written = model.model_validate(fields).model_dump(by_alias=True, exclude_none=True)
    metrics.count_reconcile(KEY, written, backup_schedules=schedules, hibernated=False)


@pytest.fixture(autouse=True)
def forgotten():
    yield
    metrics.forget_cluster(KEY)
    assert series() == {}


def test_a_status_becomes_gauges():
    publish(
        status.DorisClusterStatus,
        conditions=[
            {"type": "Ready", "status": "False", "reason": "Draining"},
            {"type": "Quorum", "status": "True", "reason": "HasQuorum"},
            {"type": "Other", "status": "Unknown", "reason": "Unread"},
        ],
        holds=[{**HOLD, "guard": "drain_first"}, {**HOLD, "guard": "one_at_a_time", "waiting": True}],
        doris={
            "master": "fe-0",
            "quorum": {"followers": 3, "alive": 2, "needed": 2},
            "disk": {"usedPercent": 10, "fullestPercent": 80, "totalBytes": 1},
            "tablets": {"total": 9, "unhealthy": 4, "unrecoverable": 0},
        },
        beStatus={"desired": 3, "ready": 5, "alive": 5, "drain": DRAIN},
        lastSuccessfulBackup="2027-01-15T08:00:00Z",
    )
    metrics.count_statement(KEY, "Drain", "ok", 0.1)
    found = series()
    del found["last_reconcile_timestamp_seconds",]
    assert found == {
        ("reconciles_total", "ok"): 1,
        ("reconciles_total", "error"): 0,
        ("statements_total", "Drain", "ok"): 1,
        ("cluster_condition", "Ready"): 0,
        ("cluster_condition", "Quorum"): 1,
        ("cluster_holds", "drain_first"): 1,
        ("cluster_doris_reachable",): 1,
        ("cluster_zoned",): 0,
        ("cluster_has_master",): 1,
        ("cluster_followers",): 3,
        ("cluster_followers_alive",): 2,
        ("cluster_unhealthy_tablets",): 4,
        ("cluster_disk_used_ratio",): 0.8,
        ("group_members", "be", "desired"): 3,
        ("group_members", "be", "ready"): 5,
        ("group_members", "be", "alive"): 5,
        ("cluster_draining_backends",): 2,
        ("cluster_drain_tablets_remaining",): 40,
        ("cluster_drain_stalled",): 1,
        ("cluster_hibernated",): 0,
        ("cluster_backup_schedules",): 0,
        ("cluster_last_successful_backup_timestamp_seconds",): 1_800_000_000,
    }


def test_each_schedule_has_series_of_its_own():
    def schedule(name, ready, **fields):
        return {"metadata": {"name": name}, "status": {"conditions": [{"type": "Ready", "status": ready}], **fields}}

    earlier, later = "2027-01-15T08:00:00Z", "2027-01-15T08:01:00Z"
    schedules = [
        schedule("small", "True", lastScheduleTime=earlier, lastSuccessfulTime=later),
        schedule("full", "False", lastScheduleTime=earlier, lastSkippedTime=later),
        {"metadata": {"name": "new"}},
    ]
    publish(status.DorisClusterStatus, schedules)
    assert {key: value for key, value in series().items() if "backup_schedule" in key[0]} == {
        ("cluster_backup_schedules",): 3,
        ("backup_schedule_ready", "small"): 1,
        ("backup_schedule_ready", "full"): 0,
        ("backup_schedule_ready", "new"): 0,
        ("backup_schedule_last_due_timestamp_seconds", "small"): 1_800_000_000,
        ("backup_schedule_last_due_timestamp_seconds", "full"): 1_800_000_060,
        ("backup_schedule_last_success_timestamp_seconds", "small"): 1_800_000_060,
        ("backup_schedule_last_success_timestamp_seconds", "full"): 0,
        ("backup_schedule_last_success_timestamp_seconds", "new"): 0,
    }


def test_what_is_unknown_has_no_series():
    publish(status.DisaggregatedClusterStatus, computeGroupStatuses=[{"uniqueId": "ad_hoc", "ready": 2}])
    found = series()
    assert (found["cluster_doris_reachable",], found["group_members", "cg-ad-hoc", "ready"]) == (0, 2)
    assert not {("cluster_has_master",), ("group_members", "cg-ad-hoc", "alive")} & found.keys()


def test_a_lost_quorum_reads_as_no_master_though_doris_cannot_be_read():
    publish(status.DorisClusterStatus, conditions=[{"type": "Quorum", "status": "False", "reason": "QuorumLost"}])
    assert series()["cluster_has_master",] == 0


def test_the_manual_lists_exactly_the_metrics_that_exist():
    exported = re.findall(rf"# TYPE {metrics.PREFIX}(\w+)", prometheus_client.generate_latest().decode())
    manual = (pathlib.Path(__file__).parents[3] / "docs" / "observability.md").read_text()
    assert set(re.findall(r"^\| `(\w+)` \|", manual.partition("## Metrics")[2].partition("\n## ")[0], re.M)) == set(
        exported
    )


@pytest.mark.parametrize(
    ("zones", "tags", "reason", "expected"),
    [
        ("abc", "", "FollowersShareAZone", True),
        ("", "abc", "ReplicasShareAZone", True),
        ("", "abc", "OneZone", False),
        ("ab", "ab", "FollowersShareAZone", False),
        ("", "", "ReplicasShareAZone", False),
    ],
)
def test_only_a_cluster_that_is_laid_out_over_three_zones_is_meant_to_survive_one(zones, tags, reason, expected):
    said = {
        "conditions": [{"type": "SurvivesZoneLoss", "status": "False", "reason": reason}],
        "bePoolStatuses": [{"name": zone, "zone": zone} for zone in zones],
    }
    zoned = status_gauges.is_zoned({"replicaPlacement": dict.fromkeys(tags, 1)}, said)
    metrics.count_reconcile(KEY, said, backup_schedules=(), hibernated=False, zoned=zoned)
    assert (series()["cluster_zoned",], series()["cluster_condition", "SurvivesZoneLoss"]) == (expected, 0)
