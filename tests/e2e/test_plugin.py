"""`kubectl doris` as a process, reaching Doris through the real API server's port-forward."""

import json
import subprocess
import sys
import tarfile

from tests.e2e import harness_manifests as manifests

PASSWORD = "correct-horse-battery"


def doris(env, *arguments, given=()):
    program = "from doris_admin_operator.cli.plugin import main; main()"
    flags = [f"--kubeconfig={env.api.kubeconfig}", f"-n={env.namespace}"]
    stdin = "\n---\n".join(map(json.dumps, given))
    result = subprocess.run(
        [sys.executable, "-c", program, *arguments, *flags], input=stdin, capture_output=True, text=True, check=False
    )
    assert "Traceback" not in result.stderr
    assert "\x1b" not in result.stdout
    return result


def test_the_plan_is_what_the_audit_later_records(env, tmp_path):
    cluster = env.deploy(
        manifests.doris_cluster(be=4, authSecret="auth"), manifests.auth_secret("auth", "root", PASSWORD)
    )
    cluster.seed(buckets=4)
    recorded, smaller = len(cluster.audit()), manifests.doris_cluster(be=3, authSecret="auth")

    held = doris(env, "plan", "-f", "-", given=[manifests.doris_cluster(be=2, authSecret="auth")])
    planned = doris(env, "plan", "-f", "-", "-o", "json", given=[smaller])
    assert (held.returncode, planned.returncode) == (1, 0), held.stderr + planned.stderr
    assert "[replicas_fit=doris-be-2]" in held.stdout
    assert cluster.body()["spec"]["beSpec"]["replicas"] == 4

    env.apply(smaller)
    cluster.wait_ready()
    actions = json.loads(planned.stdout)["clusters"][0]["forecast"]["actions"]
    audited = json.loads(doris(env, "audit", "--since=1h", "--outcome=ok", "-o=json").stdout)["items"]
    apart = ("CloseAccount", "RaiseReplicas")  # As in `cluster.audit`.
    actions, audited = ([each for each in listed if each["reason"] not in apart] for listed in (actions, audited))
    assert [each["sql"] for each in actions if "sql" in each] == [each["sql"] for each in audited[recorded:]] != []

    pods = env.pod_uids()
    assert doris(env, "replace", "doris", "be-1", "--yes").returncode == 0
    env.wait_until(lambda: env.pod_uids()["doris-be-1"] != pods["doris-be-1"])

    doris(env, "report", f"--file={tmp_path / 'report.tar.gz'}")
    with tarfile.open(tmp_path / "report.tar.gz") as archive:
        everything = b"".join(archive.extractfile(each).read() for each in archive).decode()
    assert "DECOMMISSION BACKEND" in everything
    assert PASSWORD not in everything


def test_a_decoupled_cluster_is_read_over_sql_and_http(env):
    env.deploy(manifests.disaggregated_cluster(groups={"cg1": 1}))

    status = json.loads(doris(env, "status", "-o", "json").stdout)
    # A group's only node goes only if its own WAL count can be read.
    plan = doris(env, "plan", "-f", "-", given=[manifests.disaggregated_cluster(groups={"cg1": 0})])

    members = {row["name"]: row.get("member") for group in status["groups"] for row in group["rows"]}
    assert (members, status["failures"]) == ({"doris-ms-0": None, "doris-fe-0": "Alive", "doris-cg1-0": "Alive"}, [])
    assert plan.returncode == 0, plan.stdout + plan.stderr
    assert "DROPP BACKEND" in plan.stdout
