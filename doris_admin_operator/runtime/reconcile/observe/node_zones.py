"""Reads the zones of the Nodes that a cluster's pods run on."""

from collections.abc import Sequence

from doris_admin_operator.api import kinds
from doris_admin_operator.plan.model import snapshot
from doris_admin_operator.runtime.ports import KubeError, Reader, zone_of_node


def read(reader: Reader, pods: Sequence[kinds.Object]) -> snapshot.NodeZones:
    """The zone of each Node that has one of these pods. No failure to read them fails a reconcile."""
    zones = {}
    try:
        for name in {body["spec"].get("nodeName") for body in pods} - {None, ""}:
            if zone := zone_of_node(reader.get(kinds.NODE, "", name)):
                zones[name] = zone
    except KubeError as error:
        return snapshot.NodeZones(is_forbidden=error.status == 403, is_pending=error.status != 403)
    return snapshot.NodeZones(zones)
