"""Builds the rosters: which pods, claims and Doris members belong to which group.

A member is ours when its whole host is that of one of our pods, at any ordinal, or the IP of one. Any other member is
foreign, and no stage sees it except as a place for data or a vote in the quorum.
"""

import re
from collections.abc import Iterable, Mapping

from doris_admin_operator.api import kinds, limits, names
from doris_admin_operator.api.cluster import groups
from doris_admin_operator.doris import members
from doris_admin_operator.plan import memory, pods, roster, snapshot

_ORDINAL = re.compile(r"(.+)-(0|[1-9]\d{0,8})", re.ASCII)
_GROUP_LABELS = (names.COMPONENT_LABEL, names.DISAGGREGATED_TYPE_LABEL, names.UNIQUE_ID_LABEL)


def split_name(pod: str) -> tuple[str, int] | None:
    """A pod's name as its StatefulSet's name and its ordinal."""
    match = _ORDINAL.fullmatch(pod)
    return (match[1], int(match[2])) if match else None


def build_rosters(seen: snapshot.Snapshot, remembered: memory.Memory) -> list[roster.Roster]:
    objects = seen.objects
    live = {body["metadata"]["name"]: body for body in objects.statefulsets}
    scalers = {body["metadata"]["name"]: body for body in objects.scalers}
    rosters = {}
    for group in _groups(seen, remembered):
        scaler = scalers.get(group.statefulset) if group.autoscaling else None
        each = roster.Roster(group, live.get(group.statefulset), wanted=group.replicas, size=0, memo=seen.memo)
        each.size = max(min(each.live_replicas, limits.REPLICAS), remembered.sizes.get(group.key, 0))
        if scaler is not None:
            each.wanted = int((scaler.get("spec") or {}).get("replicas", 0))
        elif group.autoscaling and (each.live or each.size):
            each.wanted = remembered.autoscaled.get(group.key, each.size)
        for ordinal in range(max(each.wanted, each.size)):
            each.node(ordinal)
        rosters[group.statefulset] = each
    for body in objects.pods:
        if node := _node(rosters, body["metadata"]["name"]):
            node.pod = seen.memo.call(node.name, pods.read_pod, body, node.roster.group.container)
    for body in objects.claims:
        if node := _node_of_claim(rosters, body):
            node.claims.append(seen.memo.call(body["metadata"]["name"], pods.read_claim, body))
    return list(rosters.values())


def _groups(seen: snapshot.Snapshot, remembered: memory.Memory) -> Iterable[groups.NodeGroup]:
    """Those of the spec, then those that were removed from it and have left a trace."""
    cluster, objects = seen.cluster, seen.objects
    found = {group.key: group for group in cluster.groups}
    traces = [body["spec"]["selector"].get("matchLabels") or {} for body in objects.statefulsets]
    traces += [body["metadata"].get("labels") or {} for body in (*objects.pods, *objects.claims)]
    for labels in _distinct(traces):
        known = any(group.selector.items() <= labels.items() for group in found.values())
        if not known and (removed := groups.removed_group(cluster, labels)):
            found.setdefault(removed.key, removed)
    for key in sorted(remembered.sizes.keys() - found.keys()):
        found[key] = groups.group_for_key(cluster, key)
    return found.values()


def _distinct(traces: Iterable[Mapping[str, str]]) -> Iterable[Mapping[str, str]]:
    """One for each group, so that pods are not each compared with every group."""
    return {tuple(map(labels.get, _GROUP_LABELS)): labels for labels in traces}.values()


def _node(rosters: Mapping[str, roster.Roster], pod: str) -> roster.Node | None:
    parts = split_name(pod)
    return rosters[parts[0]].node(parts[1]) if parts and parts[0] in rosters else None


def _node_of_claim(rosters: Mapping[str, roster.Roster], claim: kinds.Object) -> roster.Node | None:
    """It is named `<template>-<pod>`, and both may have hyphens."""
    pod = claim["metadata"]["name"]
    labels = claim["metadata"].get("labels") or {}
    while parts := split_name(pod := pod.partition("-")[2]):
        each = rosters.get(parts[0])
        if each and each.group.selector.items() <= labels.items():
            return each.node(parts[1])
    return None


def domain(seen: snapshot.Snapshot) -> str:
    """The Kubernetes cluster's DNS domain: that of the master if it is one of our pods, else as configured."""
    frontends = seen.cluster.group(groups.Role.FE)
    if frontends and isinstance(seen.doris, snapshot.Doris):
        pod, _, rest = seen.doris.master.host.partition(".")
        prefix = f"{frontends.headless_service}.{seen.cluster.key.namespace}.svc."
        if rest.startswith(prefix) and any(each.pod == pod and each.is_master for each in seen.doris.witnesses):
            return rest.removeprefix(prefix)
    return seen.cluster_domain


def host(seen: snapshot.Snapshot, node: roster.Node) -> str:
    return f"{node.name}.{node.roster.group.headless_service}.{seen.cluster.key.namespace}.svc.{domain(seen)}"


def attach_members(
    seen: snapshot.Snapshot, doris: snapshot.Doris, rosters: Iterable[roster.Roster], remembered: memory.Memory
) -> list[roster.Member]:
    """Give each node its member, and return the members that are not ours."""
    by_name = {each.group.statefulset: each for each in rosters}
    suffix = f"{seen.cluster.key.namespace}.svc.{domain(seen)}"
    by_ip = {node.pod.ip: node for each in by_name.values() for node in each if node.pod and node.pod.ip}
    by_old_ip = remembered.former_addresses | {ip: pod for pod, ip in remembered.addresses.items()}
    brokers = () if isinstance(doris.brokers, snapshot.Unreadable) else doris.brokers
    listed: list[roster.Member] = [*doris.frontends, *doris.backends, *brokers]
    foreign: list[roster.Member] = []
    addresses = {}
    # Of two entries for one host, the live one is the pod's.
    for member in sorted(listed, key=lambda each: not each.alive):
        pod, _, rest = member.host.partition(".")
        parts = split_name(pod)
        owner = by_name.get(parts[0]) if parts else None
        node = None
        if parts and owner and has_whole_host(owner, rest, suffix):
            node = owner.node(parts[1])
        elif member.host in by_ip:
            node = by_ip[member.host]
        elif member.host in by_old_ip:
            node = _node(by_name, by_old_ip[member.host])
            # An IP is reused: a live member at a pod's former address is somebody else.
            node = None if node and member.alive and node.name not in remembered.drains else node
        if node and node.member is None and _fits(member, node.role):
            node.member = member
            if pod != node.name:
                addresses[node.name] = member.host
            continue
        foreign.append(member)
        if parts and owner and parts[1] in owner.by_ordinal and _may_be(rest, owner, seen.cluster.key.namespace):
            owner.node(parts[1]).namesake = member
    remembered.addresses = addresses
    remembered.former_addresses = {each.host: by_old_ip[each.host] for each in foreign if each.host in by_old_ip}
    return foreign


def has_whole_host(owner: roster.Roster, rest_of_host: str, suffix: str) -> bool:
    return rest_of_host == f"{owner.group.headless_service}.{suffix}"


def _may_be(rest_of_host: str, owner: roster.Roster, namespace: str) -> bool:
    """Whether a host differs from our pod's in its DNS domain alone."""
    ours = [owner.group.headless_service, namespace]
    return not rest_of_host or rest_of_host.split(".")[:2] in (ours, ours[:1])


def _fits(member: roster.Member, role: groups.Role) -> bool:
    if isinstance(member, members.Frontend):
        return role == groups.Role.FE
    return role in roster.BACKEND_ROLES if isinstance(member, members.Backend) else role == groups.Role.BROKER
