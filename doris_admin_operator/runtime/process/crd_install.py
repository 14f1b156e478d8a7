"""Installs or upgrades the CRDs, also over the Apache operator's."""

import time

from doris_admin_operator.api.kinds import Kind, Object
from doris_admin_operator.runtime.kube.client import Client
from doris_admin_operator.runtime.ports import KubeError

CRD = Kind("CustomResourceDefinition", "apiextensions.k8s.io/v1", "customresourcedefinitions", namespaced=False)
ESTABLISH_SECONDS = 60.0


def install(api: Client, definitions: list[Object]) -> None:
    """Returns when the API server serves them all."""
    for definition in definitions:
        api.apply(definition, CRD)
    deadline = time.monotonic() + ESTABLISH_SECONDS
    for name in (definition["metadata"]["name"] for definition in definitions):
        while reason := _why_not_served(api.get(CRD, "", name)):
            if time.monotonic() > deadline:
                raise KubeError(0, f"The API server does not serve {name}: {reason}")
            time.sleep(0.1)


def _why_not_served(definition: Object | None) -> str | None:
    conditions = ((definition or {}).get("status") or {}).get("conditions") or []
    if any(each["type"] == "Established" and each["status"] == "True" for each in conditions):
        return None
    return "; ".join(each.get("message", "") for each in conditions) or "it has no status yet"
