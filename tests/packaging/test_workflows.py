"""What the workflows with real Doris would apply, checked here where they cannot run."""

import yaml

from doris_admin_operator.api import validation
from tests.api import samples
from tests.e2e import harness_manifests as manifests
from tests.proof import rig

GITHUB = samples.ROOT / ".github"


def test_the_cluster_for_kind_is_valid_without_a_warning():
    (manifest,) = samples.resources_in(GITHUB / "kind" / "cluster.yaml")
    assert validation.validate(manifest.body) == []


def test_the_edits_that_kind_gets_hold_drain_and_roll_its_cluster():
    (manifest,) = samples.resources_in(GITHUB / "kind" / "cluster.yaml")
    fe_conf = manifests.config_map("fe-conf", {"fe.conf": "enable_fqdn_mode = true\n"})
    be_conf = manifests.config_map("be-conf", {"be.conf": "mem_limit = 3G\n"})
    tables = [{"table": f"t{replicas}", "replicas": replicas, "tablet_bytes": 1000} for replicas in (1, 3)]
    cluster = rig.running(fe_conf, be_conf, manifest.body, tables=tables)
    cluster.scale("be", 2)
    cluster.held("replicas_fit")
    cluster.scale("be", 3)
    cluster.settle()
    pods = cluster.pods()
    for component in ("fe", "be"):
        cluster.edit(component, envVars=[{"name": "ROLLED", "value": "true"}])
    cluster.settle()
    assert len(pods) == 6
    assert sorted(cluster.restarts()) == sorted(pods)
    assert cluster.harm().tablets_lost == 0


def test_the_compose_workflow_has_the_scale_in_read_its_rows_back():
    workflow = yaml.safe_load((GITHUB / "workflows" / "contract.yml").read_text())
    assert workflow["jobs"]["contract"]["env"]["DORIS_CONTRACT_ROWS"] == "true"
