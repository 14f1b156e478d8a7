"""Scaling the frontends."""

from tests.e2e import harness_manifests as manifests


def roles(cluster):
    """A letter for each FE that Doris lists, by ordinal: Follower or Observer."""
    rows = cluster.frontends()
    assert sorted(rows) == [f"doris-fe-{ordinal}" for ordinal in range(len(rows))]
    assert {row["Alive"] for row in rows.values()} == {"true"}
    return "".join(rows[pod]["Role"][0] for pod in sorted(rows))


def claims(env):
    return [name for name in env.names("PersistentVolumeClaim") if "-fe-" in name]


def test_frontends_leave_with_the_master_among_them_and_their_ordinals_come_back(env):
    cluster = env.deploy(manifests.doris_cluster(fe={"replicas": 5, "electionNumber": 4}, be=1))
    assert roles(cluster) == "FFFFO"
    first = cluster.frontends()
    env.set_faults(preferred_master=first["doris-fe-3"]["Host"])
    env.kill("doris-fe-0")
    env.wait_until(lambda: cluster.status()["doris"]["master"] == "doris-fe-3")
    env.wait_until(lambda: roles(cluster) == "FFFFO")
    cluster.wait_ready()
    env.set_faults(preferred_master=None)
    pods = env.pod_uids()

    cluster.edit("fe", replicas=3, electionNumber=None)
    cluster.wait_ready()
    assert roles(cluster) == "FFF"
    assert cluster.status()["doris"]["quorum"] == {"followers": 3, "alive": 3, "needed": 2}
    assert env.pod_uids().items() < pods.items()
    observer, step_down, follower = cluster.audit()
    assert ("DROP OBSERVER" in observer.sql, step_down.reason, "DROP FOLLOWER" in follower.sql) == (
        True,
        "StepDown",
        True,
    )
    env.wait_until(lambda: env.events("StepDown"))
    env.wait_until(lambda: claims(env) == ["meta-doris-fe-0", "meta-doris-fe-1", "meta-doris-fe-2"])

    cluster.scale("fe", 4)
    cluster.wait_ready()
    assert roles(cluster) == "FFFO"
    assert cluster.frontends()["doris-fe-3"]["Name"] != first["doris-fe-3"]["Name"]
    assert (env.harm().seconds_without_quorum, env.harm().second_clusters) == (0, 0)


def test_an_observer_is_promoted_and_the_quorum_goes_below_three_only_when_the_spec_says_so(env):
    cluster = env.deploy(manifests.doris_cluster(fe={"replicas": 2, "electionNumber": 1}, be=1))
    assert roles(cluster) == "FO"
    cluster.edit("fe", replicas=3, electionNumber=3)
    cluster.wait_ready()
    assert roles(cluster) == "FFF"

    cluster.edit("fe", replicas=1, electionNumber=1)
    assert "allowQuorumBelowThree" in cluster.wait_hold("quorum_of_three")["message"]
    assert roles(cluster) == "FFF"

    cluster.edit("fe", allowQuorumBelowThree=True)
    cluster.wait_ready()
    assert roles(cluster) == "F"
    assert (env.harm().seconds_without_quorum, env.harm().master_changes) == (0, 0)
