import pytest

from doris_admin_operator.api import crds
from doris_admin_operator.runtime.kube import client, login
from doris_admin_operator.runtime.process import crd_install


@pytest.fixture(scope="session")
def api(control_plane):
    """The real client as an administrator, with the CRDs installed."""
    connected = client.Client(login.Login.from_kubeconfig(control_plane.kubeconfig), timeout=60)
    crd_install.install(connected, crds.all_crds())
    return connected
