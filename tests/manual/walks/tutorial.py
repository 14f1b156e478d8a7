"""The tutorial from top to bottom, and the README's status, on the cluster that the sandbox starts with."""

import re

import yaml

from doris_admin_operator.sandbox import sample_data
from tests.manual import pages, shown

PAGE = "tutorial.md"
PAGES = (PAGE,)
# The sample data arrives at once, which a slow machine lets the operator take for a trend.
_FORECAST = r"^  Disks have room: yes\n    At its present rate.*\n"


def follow(reader):
    env = reader.env
    cluster = _start_as_the_sandbox_does(env)
    cluster.wait_condition("Balanced")
    cluster.wait_condition("SurvivesZoneLoss", "False")
    # The pages show a cluster at rest, and a new one is still copying some tablets.
    env.wait_until(lambda: cluster.doris(_has_three_replicas_of_all))
    env.wait_until(lambda: cluster.condition("Ready")["message"] == "Doris confirms every member.")
    output = reader.run(PAGE, "fe: 3 ready", ignoring=_FORECAST).partition("condition met\n")[2]
    ((_, in_readme),) = pages.block("../README.md", "$ kubectl doris status demo").commands()
    assert shown.matches(_anywhere(in_readme), _anywhere(output)), f"The README's status is not the real one:\n{output}"

    reader.run(PAGE, "CREATE DATABASE")
    assert cluster.doris(_replicas_of_orders) == [3] * 4

    pods = env.pod_uids()
    reader.run(PAGE, "kubectl doris plan")
    assert (env.pod_uids(), len(cluster.backends())) == (pods, 5)
    reader.run(PAGE, "configured\n$ kubectl wait doriscluster/demo --for=condition=Ready --timeout=1h")
    assert sorted(cluster.backends()) == ["demo-be-0", "demo-be-1", "demo-be-2"]
    reader.run(PAGE, "kubectl doris audit")

    reader.run(PAGE, "condition=Stalled")
    reader.run(PAGE, "--for=condition=Ready --timeout=5m")
    assert env.pod_uids() == {name: uid for name, uid in pods.items() if name not in ("demo-be-3", "demo-be-4")}

    reader.run(PAGE, "examples/backup.yaml")
    master = cluster.master()
    reader.run(PAGE, "3.1.0")
    rolled = sorted(env.list("Pod"), key=lambda pod: pod["metadata"]["creationTimestamp"])
    assert [pod["spec"]["containers"][0]["image"].partition(":")[2] for pod in rolled] == [
        *["be-3.1.0"] * 3,
        *["fe-3.1.0"] * 3,
    ]
    assert env.get("Pod", master)["metadata"]["creationTimestamp"] == rolled[-1]["metadata"]["creationTimestamp"]
    harm = env.harm()
    assert (harm.tablets_lost, harm.tablets_unavailable, harm.loads_lost) == (0, 0, 0)

    reader.run(PAGE, "DROP TABLE")
    assert cluster.sql("SHOW TABLES FROM shop") == []
    reader.run(PAGE, "kind: DorisRestore")
    reader.run(PAGE, "$ kubectl doris sql demo -e 'SELECT COUNT")

    # The example of a restore fits the three backends that are left.
    env.kubectl("apply", "-f", str(pages.ROOT / "examples" / "restore.yaml"))
    env.wait_until(lambda: env.get("DorisRestore", "sales-copy")["status"]["completionTime"])
    assert env.get("DorisRestore", "sales-copy")["status"]["phase"] == "Succeeded"


def _start_as_the_sandbox_does(env):
    example = yaml.safe_load((pages.ROOT / "examples" / "doriscluster.yaml").read_text())
    assert _is_part_of(yaml.safe_load(pages.block(PAGE, "kind: DorisCluster", "yaml").text), example)
    cluster, where = env.deploy(example, wait=False), (env.namespace, "demo")

    def fill(nodes):
        return sample_data.has_room(nodes.world, *where) and sample_data.fill(nodes.world, *where)

    env.wait_until(lambda: env.in_sandbox(fill))
    return cluster


def _is_part_of(part, whole):
    if isinstance(part, dict):
        return all(_is_part_of(value, whole[key]) for key, value in part.items())
    return part == whole


def _has_three_replicas_of_all(doris):
    return all(len(tablet.replicas) >= 3 for tablet in doris.catalog.tablets.values())


def _replicas_of_orders(doris):
    return [len(tablet.replicas) for tablet in doris.catalog.databases["shop"].tables["orders"].tablets]


def _anywhere(status):
    """Five backends start at once in three zones, so their places depend on which the scheduler sees first."""
    return re.sub(r"\b(zone|node)-\w\b", r"\1", status)
