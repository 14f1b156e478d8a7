"""What is still done for a cluster whose plan cannot be made or carried out."""

import contextlib
import logging

from doris_admin_operator.api import kinds, names
from doris_admin_operator.api.cluster import groups
from doris_admin_operator.runtime.ports import Kube, KubeError, Reader, Selector

log = logging.getLogger(__name__)


def close_budgets(kube: Kube, cache: Reader, key: kinds.ClusterKey) -> None:
    """Closes a cluster's disruption budgets, since nothing is following Doris's health.

    The next plan that is carried out opens them.
    """
    for budget in _select(kube, cache, kinds.DISRUPTION_BUDGET, key, names.owned_labels(key)) or ():
        name = budget["metadata"]["name"]
        try:
            if budget["spec"].get("maxUnavailable"):
                kube.patch(kinds.DISRUPTION_BUDGET, key.namespace, name, {"spec": {"maxUnavailable": 0}})
        except KubeError as error:
            log.warning("Cannot close the PodDisruptionBudget %s: %s", name, error)


def pods(kube: Kube, cache: Reader, key: kinds.ClusterKey) -> list[kinds.Object] | None:
    """The cluster's pods, or None if they cannot be read."""
    return _select(kube, cache, kinds.POD, key, groups.member_selector(key))


def _select(
    kube: Kube, cache: Reader, kind: kinds.Kind, key: kinds.ClusterKey, selector: Selector
) -> list[kinds.Object] | None:
    for reader in (cache, kube):
        with contextlib.suppress(KubeError):
            return reader.select(kind, key.namespace, selector)
    return None
