"""What is still done for a cluster whose plan cannot be made or carried out."""

import contextlib
import logging
from collections.abc import Callable

from doris_admin_operator.api import kinds, names
from doris_admin_operator.runtime.ports import Kube, KubeError, Reader
from doris_admin_operator.runtime.reconcile.observe import members

log = logging.getLogger(__name__)


def close_budgets(kube: Kube, cache: Reader, key: kinds.ClusterKey) -> None:
    """Closes a cluster's disruption budgets, since nothing is following Doris's health.

    The next plan that is carried out opens them.
    """
    ours = names.owned_labels(key)
    for budget in (
        _from_either(kube, cache, lambda reader: reader.select(kinds.DISRUPTION_BUDGET, key.namespace, ours)) or ()
    ):
        name = budget["metadata"]["name"]
        try:
            if budget["spec"].get("maxUnavailable"):
                kube.patch(kinds.DISRUPTION_BUDGET, key.namespace, name, {"spec": {"maxUnavailable": 0}})
        except KubeError as error:
            log.warning("Cannot close the PodDisruptionBudget %s: %s", name, error)
    for pod in pods(kube, cache, key) or ():
        name = pod["metadata"]["name"]
        try:
            if names.EVICTABLE_LABEL in (pod["metadata"].get("labels") or {}):
                kube.patch(kinds.POD, key.namespace, name, {"metadata": {"labels": {names.EVICTABLE_LABEL: None}}})
        except KubeError as error:
            log.warning("Cannot put the pod %s back under its budget: %s", name, error)


def pods(kube: Kube, cache: Reader, key: kinds.ClusterKey) -> list[kinds.Object] | None:
    """The cluster's pods, or None if they cannot be read."""
    return _from_either(kube, cache, lambda reader: members.select(reader, key, kinds.POD))


def _from_either(kube: Kube, cache: Reader, read: Callable[[Reader], list[kinds.Object]]) -> list[kinds.Object] | None:
    for reader in (cache, kube):
        with contextlib.suppress(KubeError):
            return read(reader)
    return None
