import click
import pytest

from doris_admin_operator.api import kinds
from doris_admin_operator.api.cluster import status
from doris_admin_operator.cli.plugin.verbs.status import overview
from doris_admin_operator.cli.plugin.verbs.status import summary as status_command
from doris_admin_operator.plan.model import clock
from doris_admin_operator.runtime.ports import KubeError
from doris_admin_operator.runtime.reconcile.observe import visits
from tests.cli.plugin import rigs
from tests.e2e import harness_manifests as manifests
from tests.proof import clusters


def look(rig, reader=None):
    return overview.collect(rigs.vantage(rig, reader), rig.body(), rig.world.now, visits.Polled())


def rows(found):
    return {row.name: row for group in found.groups for row in group.rows}


class WithoutSecrets:
    def __init__(self, kube):
        self._kube, self.select = kube, kube.select

    def get(self, kind, namespace, name):
        if kind == kinds.SECRET:
            raise KubeError(403, f"GET /secrets/{name}: 403: it is forbidden")
        return self._kube.get(kind, namespace, name)


def test_pods_stand_beside_their_members():
    rig = rigs.integrated()
    rig.sql('ALTER SYSTEM ADD BACKEND "elsewhere.example:9050"')
    rig.nodes.hang(rig.key.namespace, "doris-be-1")
    rig.run(40)
    found = look(rig)

    assert rows(found)[rig.master()].role == "master"
    assert (rows(found)["doris-be-0"].member, rows(found)["doris-be-1"].member) == ("Alive", "Dead")
    assert rows(found)["doris-be-0"].tablets == int(rig.members("BACKENDS", "TabletNum")["doris-be-0"])
    assert [row.name for row in found.foreign_members] == ["elsewhere.example:9050"]
    assert found.failures == []


def test_a_drain_that_doris_refuses_is_not_shown_as_under_way():
    rig = rigs.integrated(be=3)
    rig.scale("be", 2)
    rig.annotate("doris-admin.io/override", "replicas_fit=doris-be-2")
    rig.held("drain_first")

    assert rows(look(rig))["doris-be-2"].member == "Alive"


def test_a_drain_shows_its_progress_and_an_estimate():
    rig = rigs.integrated(tables=({"buckets": 32},))
    rig.scale("be", 3)
    rig.until(lambda: 0 < rig.status().get("beStatus", {}).get("drain", {}).get("percent", 0) < 100)
    found = look(rig)

    assert rows(found)["doris-be-3"].member == "Draining"
    assert any("tablet replicas left, about" in line for line in status_command.lines(found))


@pytest.mark.parametrize(
    ("left", "last_progress", "now", "expected"),
    [
        pytest.param(75, 100, 100, (300, False), id="a quarter in 100 s leaves 300 s"),
        pytest.param(100, 0, 100, (None, False), id="nothing has moved yet"),
        pytest.param(75, 100, 500, (None, True), id="it has stalled"),
    ],
)
def test_the_estimate_follows_the_pace_so_far(left, last_progress, now, expected):
    times = {"start_time": clock.stamp(0), "last_progress_time": clock.stamp(last_progress)}
    drain = status.DrainStatus(backends=1, tablets_left=left, tablets_at_start=100, percent=100 - left, **times)
    found = overview.estimate(drain, now, stall=300)
    assert (found.seconds_left, found.stalled) == expected


def test_without_the_secret_the_pods_show_and_the_failures_come_last():
    rig = rigs.integrated(manifests.auth_secret("auth", "root", "first"), fe=1, be=3, authSecret="auth")
    found = look(rig, WithoutSecrets(rig.kube))
    text = list(status_command.lines(found))

    assert {(row.pod, row.member) for row in rows(found).values()} == {("Ready", None)}
    assert "  - Secret auth: it is forbidden" in text
    assert text[-1] == "  - Doris: it is not asked without Secret auth."


def test_compute_groups_go_by_their_ids():
    assert [(group.name, group.ready) for group in look(rigs.decoupled()).groups] == [
        ("ms", 1),
        ("fe", 1),
        ("cg1", 3),
        ("cg2", 2),
    ]


def test_without_roots_generated_secret_doris_is_not_asked():
    rig = rigs.integrated()
    failures = look(rig, WithoutSecrets(rig.kube)).failures
    assert "Secret doris-root: it is forbidden" in failures
    assert failures[-1] == "Doris: it is not asked without Secret doris-root."
    assert not [failure for failure in failures if "admin" in failure]


class WithoutNodes(WithoutSecrets):
    def get(self, kind, namespace, name):
        if kind == kinds.NODE:
            raise KubeError(403, f"GET /nodes/{name}: 403: it is forbidden")
        return self._kube.get(kind, namespace, name)


def test_a_verdict_that_is_carried_over_an_outage_says_so():
    rig = clusters.zoned(fe=3)
    for pod in rig.pods("fe"):
        clusters.keep_down(rig, pod)
    rig.until(lambda: not rig.is_true("Connected"))
    text = map(click.unstyle, status_command.lines(look(rig)))
    assert "  Survives the loss of a zone: yes, when Doris was last read" in text


@pytest.mark.parametrize("pod", ["doris-be-b-1", "doris-fe-2"])
def test_surviving_a_zone_names_a_dead_member_that_the_condition_still_counts(pod):
    rig = clusters.zoned(fe=3)
    clusters.keep_down(rig, pod)
    rig.until(lambda: rows(look(rig))[pod].member == "Dead")
    text = map(click.unstyle, status_command.lines(look(rig)))
    assert f"  Survives the loss of a zone: yes, once {pod} is back" in text


def test_a_hold_is_named_under_the_headline():
    rig = rigs.integrated(be=3)
    rig.scale("be", 2)
    rig.held("replicas_fit")
    rig.until(lambda: rig.is_true("Stalled"))
    assert list(status_command.lines(look(rig)))[1] == "  Held by replicas_fit. See Held, below the tables."


@pytest.mark.parametrize(
    ("doris", "expected"),
    [
        (None, "  Last backup 2027-01-02T07:00:00Z."),
        (
            {"version": "3.0.8, 3.1.0", "master": "fe-0"},
            "  Doris 3.0.8 and 3.1.0, master fe-0, last backup 2027-01-02T07:00:00Z.",
        ),
    ],
)
def test_the_facts_read_as_a_sentence(doris, expected):
    said = status.ClusterStatus.model_validate({"doris": doris, "lastSuccessfulBackup": "2027-01-02T07:00:00Z"})
    assert expected in status_command.lines(overview.Overview("DorisCluster", "default", "doris", True, said))


def test_pools_are_groups_and_each_member_has_its_pool_tag_and_zone():
    rig = clusters.zoned(fe=3)
    found = look(rig)
    text = list(status_command.lines(found))

    assert [group.name for group in found.groups] == ["fe", "be-a", "be-b", "be-c"]
    assert {"b", "zone_b", "zone-b"} <= set(next(line for line in text if "doris-be-b-1" in line).split())
    assert rows(found)["doris-fe-2"].zone == "zone-c"
    assert {"  Survives the loss of a zone: yes", "  Balanced: yes"} <= set(map(click.unstyle, text))

    found = look(rig, WithoutNodes(rig.kube))
    assert (rows(found)["doris-be-b-1"].zone, rows(found)["doris-fe-2"].zone, found.failures) == ("zone-b", None, [])


def test_a_storage_move_shows_what_is_left_and_its_spare():
    rig = rigs.integrated(be=3)
    volumes = rig.body()["spec"]["beSpec"]["persistentVolumes"]
    other_class = {"persistentVolumeClaimSpec": {"storageClassName": "fixed-size"}}
    rig.edit("be", persistentVolumes=[manifests.merged(each, other_class) for each in volumes])
    rig.until(lambda: "doris-be-3" in rig.pods() and rig.status().get("beStatus", {}).get("spare"))
    text = list(status_command.lines(look(rig)))

    assert "  storage move: 3 members to go, with doris-be-3 as a spare" in text
    assert "spare" in next(line for line in text if line.startswith("  doris-be-3"))
