"""The status of a cluster for which there is no plan: its pods as they are, and Doris as unknown."""

from collections.abc import Sequence

from doris_admin_operator.api import kinds
from doris_admin_operator.api.cluster import groups
from doris_admin_operator.plan.facts import hosts
from doris_admin_operator.plan.model import conditions, last_status, pods
from doris_admin_operator.plan.model.reasons import Remark
from doris_admin_operator.plan.status import readiness

_LASTING = frozenset(
    {
        "accessService",
        "clusterId",
        "computeGroupId",
        "computeGroupName",
        "coreConfigMapHashValue",
        "horizontalScaler",
        "location",
        "metaServiceEndpoint",
        "name",
        "serviceName",
        "statefulsetName",
        "uniqueId",
        "zone",
    }
)
"""The fields of a group's status that name things, and so stay true."""


def report(
    resource: kinds.Object, bodies: Sequence[kinds.Object] | None, now: float, why: Remark, *, is_invalid: bool
) -> kinds.Object:
    """The status that says why there is no plan.

    `bodies` are the cluster's pods, or None if they cannot be read either.
    """
    meta, before = resource["metadata"], last_status.status(resource)
    key = kinds.ClusterKey(kinds.of(resource), meta["namespace"], meta["name"])
    ready = None if bodies is None else _ready_by_statefulset(bodies)

    def group(last: kinds.Object, statefulset: str) -> kinds.Object:
        counted = {} if ready is None else {"ready": ready.get(statefulset, 0)}
        return {field: value for field, value in last.items() if field in _LASTING} | counted

    whole: kinds.Object = {
        field: group(before[field], groups.identity(key, group_key).statefulset)
        for group_key, field in groups.STATUS_FIELDS.items()
        if field in before
    }
    if pools := before.get("bePoolStatuses"):
        whole["bePoolStatuses"] = [group(each, f"{key.name}-{groups.pool_key(each.get('name', ''))}") for each in pools]
    if compute := before.get("computeGroupStatuses"):
        whole["computeGroupStatuses"] = [group(each, each.get("statefulsetName", "")) for each in compute]
    whole |= {field: before[field] for field in ("lastSuccessfulBackup", "pausedSettings") if field in before}
    built = conditions.build(resource, now, readiness.for_unplanned(resource, why, is_invalid=is_invalid))
    return whole | {
        "observedGeneration": meta.get("generation"),
        "conditions": [each.model_dump(mode="json", by_alias=True, exclude_none=True) for each in built],
    }


def _ready_by_statefulset(bodies: Sequence[kinds.Object]) -> dict[str, int]:
    ready: dict[str, int] = {}
    for body in bodies:
        pod, parts = pods.read_pod(body, ""), hosts.split_name(body["metadata"]["name"])
        if parts and pod.ready and not pod.terminating:
            ready[parts[0]] = ready.get(parts[0], 0) + 1
    return ready
