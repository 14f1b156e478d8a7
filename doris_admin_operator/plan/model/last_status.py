"""A resource's status as last written: its conditions, and the times and fields that the next status carries on."""

from doris_admin_operator.api import kinds
from doris_admin_operator.api.cluster import groups


def status(resource: kinds.Object) -> kinds.Object:
    return resource.get("status") or {}


def group_status(resource: kinds.Object, group: groups.NodeGroup) -> kinds.Object:
    """One group's part of the status, which is empty if it has none."""
    if field := groups.STATUS_FIELDS.get(group.key):
        return status(resource).get(field) or {}
    if group.pool:
        return next(
            (each for each in status(resource).get("bePoolStatuses") or () if each.get("name") == group.pool), {}
        )
    listed = status(resource).get("computeGroupStatuses") or ()
    return next((each for each in listed if each.get("statefulsetName") == group.statefulset), {})


def condition(resource: kinds.Object, condition_type: str) -> kinds.Object:
    """The condition of that type, which is empty if there is none."""
    return next((each for each in status(resource).get("conditions") or () if each.get("type") == condition_type), {})
