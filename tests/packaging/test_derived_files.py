"""scripts/generate.py, and the files that it writes."""

import shutil
import subprocess
import sys

import pytest
import yaml

from doris_admin_operator.api import crds
from tests.packaging import helm

VERSION_FILE = "doris_admin_operator/__init__.py"
SERVICE_VERSION = f"deploy/olm/manifests/{helm.NAME}.clusterserviceversion.yaml"


def generate(root, *arguments):
    return subprocess.run([sys.executable, root / "scripts/generate.py", *arguments], capture_output=True, text=True)


def load(path):
    return helm.documents(path.read_text(encoding="utf-8"))


@pytest.fixture
def checkout(tmp_path):
    for directory in ("scripts", "charts", "deploy"):
        shutil.copytree(helm.ROOT / directory, tmp_path / directory)
    (tmp_path / VERSION_FILE).parent.mkdir()
    (tmp_path / VERSION_FILE).write_text('__version__ = "7.8.9-rc.1"\n')
    return tmp_path


def test_no_derived_file_has_drifted():
    result = generate(helm.ROOT, "--check")
    assert result.returncode == 0, result.stderr


def test_one_run_takes_a_new_version_and_image_everywhere(checkout):
    obsolete = checkout / "deploy/olm/manifests/gone.yaml"
    obsolete.write_text("{}")
    drift = generate(checkout, "--check")
    assert drift.returncode == 1
    assert all(name in drift.stderr for name in ("Chart.yaml", "operator.yaml", "gone.yaml"))

    assert generate(checkout, "--image=example.com/team/operator").returncode == 0
    chart = checkout / "charts" / helm.NAME
    metadata = yaml.safe_load((chart / "Chart.yaml").read_text())
    (bundle,) = load(checkout / SERVICE_VERSION)
    assert metadata["version"] == metadata["appVersion"] == bundle["spec"]["version"] == "7.8.9-rc.1"
    pods = [
        helm.pod(helm.documents(helm.run("template", chart, "--kube-version=1.34.0").stdout)),
        helm.pod(load(checkout / "deploy/manifests/operator.yaml")),
        bundle["spec"]["install"]["spec"]["deployments"][0]["spec"]["template"]["spec"],
    ]
    assert {pod["containers"][0]["image"] for pod in pods} == {"example.com/team/operator:7.8.9-rc.1"}
    assert not obsolete.exists()
    assert generate(checkout, "--check").returncode == 0


def test_a_version_that_helm_cannot_take_is_refused(checkout):
    (checkout / VERSION_FILE).write_text('__version__ = "1.0rc1"\n')
    assert "1.2.3-rc.1" in generate(checkout).stderr


def test_the_bundle_owns_every_crd_and_asks_for_the_charts_permissions():
    (bundle,) = load(helm.ROOT / SERVICE_VERSION)
    owned = {entry["name"] for entry in bundle["spec"]["customresourcedefinitions"]["owned"]}
    assert owned == {crd["metadata"]["name"] for crd in crds.all_crds()}
    objects = helm.render(rbac={"aggregate": False}, crds={"apply": False})
    install = bundle["spec"]["install"]["spec"]
    assert install["clusterPermissions"][0]["rules"] == helm.only(objects, "ClusterRole")["rules"]
    assert install["permissions"][0]["rules"] == helm.only(objects, "Role")["rules"]
    assert all("secret" not in volume for volume in install["deployments"][0]["spec"]["template"]["spec"]["volumes"])
