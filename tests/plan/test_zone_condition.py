"""What SurvivesZoneLoss makes of one snapshot."""

import dataclasses

import pytest

from doris_admin_operator.api import kinds, names
from doris_admin_operator.doris import health, members
from doris_admin_operator.doris.replication import Allocation, Demand, Replication
from doris_admin_operator.plan import planner
from doris_admin_operator.plan.model import snapshot
from tests.plan import given, snapshots
from tests.plan.snapshots import BE, FE

EACH = {"x": 1, "y": 1, "z": 1}
FOREIGN_FOLLOWER = members.Frontend("other", "fe.example", cluster_id=snapshots.CLUSTER_ID)


def table(shares=None, database="sales", **fields):
    return Demand(database, "orders", Allocation(tuple((shares or EACH).items())), **fields)


def judged(zones="aabbcc", tags="xxyyzz", tables=None, followers="abc", more=(), nodes=None, **tablets):
    """The zones are on the pods' own labels. A `-` is a pod without one."""
    scene = given.integrated(fe=len(followers), be=6) + given.status(conditions=None)
    for pod, zone in (*zip(FE, followers, strict=False), *zip(BE, zones, strict=True)):
        labels = {names.NODE_ZONE_LABEL: None if zone == "-" else zone}
        scene += given.patched(kinds.POD, pod, metadata={"labels": labels})
    for pod, tag in zip(BE, tags, strict=True):
        scene += given.member(pod, location=tag)
    replication = Replication((table(),) if tables is None else tables)
    scene += given.doris(recent_replication=replication, recent_health=health.TabletHealth(**tablets)) + more
    seen = dataclasses.replace(snapshots.build(scene), node_zones=nodes or snapshot.NodeZones())
    said = next(each for each in planner.plan(seen).status["conditions"] if each["type"] == "SurvivesZoneLoss")
    return f"{said['status']} {said['reason']}: {said['message']}"


@pytest.mark.parametrize(
    ("case", "verdict", "words"),
    [
        pytest.param({}, "True", "creates no table", id="a tag in each zone"),
        pytest.param(
            {"zones": "aaaabc"}, "False ReplicasShareAZone", "of a would cost loads", id="two tags share a zone"
        ),
        pytest.param({"zones": "abbbcc"}, "False ReplicasShareAZone", "of b would cost loads", id="a tag spans zones"),
        pytest.param(
            {"followers": "aab"}, "False FollowersShareAZone", "1 of 3 followers", id="two followers together"
        ),
        pytest.param({"tables": (table({"y": 1}),)}, "False", "b would cost data of sales.orders", id="one replica"),
        pytest.param({"tables": (table(min_load_replicas=3),)}, "False", "loads into", id="loads need every replica"),
        pytest.param(
            {"tables": (table({"x": 1, "y": 1}, min_load_replicas=1),)}, "False", "the majority of", id="two replicas"
        ),
        pytest.param(
            {"tables": (table(), table({"x": 1}, "__internal_schema"))}, "True", "own tables", id="Doris's own table"
        ),
        pytest.param({"on_other_tags": 1}, "False ReplicasShareAZone", "yet to move", id="replicas are on their way"),
        pytest.param({"colocate_mismatch": 1}, "True", "", id="a colocate group is balanced"),
        pytest.param({"replica_missing": 1}, "False ReplicasMissing", "yet to repair", id="a tablet is short"),
        pytest.param(
            {"more": given.foreign(FOREIGN_FOLLOWER)}, "Unknown", "fe.example", id="a foreign follower decides"
        ),
        pytest.param(
            {"more": given.foreign(members.Backend(99, "be.example", tablets=5, location="other"))},
            "True",
            "",
            id="a foreign backend has no table's tag",
        ),
        pytest.param({"followers": "aa-"}, "False FollowersShareAZone", "", id="what is known is enough"),
        pytest.param({"followers": "---"}, "Unknown ZonesUnknown", "the label", id="Nodes lack the label"),
        pytest.param(
            {"followers": "---", "nodes": snapshot.NodeZones(is_forbidden=True)}, "Unknown", "readNodes", id="no right"
        ),
        pytest.param({"nodes": snapshot.NodeZones({"node": "d"})}, "False OneZone", "in d", id="the Node's label wins"),
    ],
)
def test_the_verdict(case, verdict, words):
    said = judged(**case)
    assert said.startswith(verdict)
    assert words in said


def test_it_warns_of_new_tables_only_where_a_tag_would_have_too_few_backends():
    said = judged(zones="abcdef", tags="xxxxxx", tables=(table({"x": 3}),))
    assert said.startswith("True")
    assert "creates no table" not in said
