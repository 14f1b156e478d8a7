"""Which of Doris's members are ours.

A member is ours when its whole host is that of one of our pods, at any ordinal, or the IP of one. Any other member is
foreign, and no stage sees it except as a place for data or a vote in the quorum.
"""

import hashlib
from dataclasses import replace

from doris_admin_operator.api.cluster import groups
from doris_admin_operator.doris import members, version
from doris_admin_operator.plan.facts import hosts, neighbours
from doris_admin_operator.plan.model import memory, snapshot
from doris_admin_operator.plan.model.draft import Draft
from doris_admin_operator.plan.model.roster import BACKEND_ROLES, Member, Node, Roster, Slot


def attach(draft: Draft, doris: snapshot.Doris) -> tuple[list[Roster], list[Member]]:
    """The rosters in which each node has its member, and the members that are not ours."""
    remembered, namespace = draft.memory, draft.cluster.key.namespace
    by_statefulset = {roster.group.statefulset: roster for roster in draft.rosters}
    slots = {roster.key: dict(roster.slots) for roster in draft.rosters}
    suffix = f"{namespace}.svc.{hosts.domain(draft.seen)}"
    by_ip = {node.pod.ip: node for node in draft.nodes() if node.pod and node.pod.ip}
    by_old_ip = remembered.former_addresses | {ip: pod for pod, ip in remembered.addresses.items()}
    brokers = () if isinstance(doris.brokers, snapshot.Unreadable) else doris.brokers
    listed: list[Member] = [*doris.frontends, *doris.backends, *brokers]
    foreign: list[Member] = []
    addresses = {}

    def node_of(pod: str) -> Node | None:
        statefulset, ordinal = hosts.split_name(pod) or ("", 0)
        return by_statefulset[statefulset].node(ordinal) if statefulset in by_statefulset else None

    # Of two entries for one host, the live one is the pod's.
    for member in sorted(listed, key=lambda other: not other.alive):
        pod, _, rest = member.host.partition(".")
        named = node_of(pod)
        node = named if named and hosts.has_whole_host(named.roster, rest, suffix) else by_ip.get(member.host)
        is_elsewhere = node is None and member.host in by_old_ip
        if is_elsewhere:
            node = node_of(by_old_ip[member.host])
        if node:
            slot = slots[node.group_key].setdefault(node.ordinal, Slot())
            # An IP is reused: a live member at a pod's former address is somebody else.
            is_another = is_elsewhere and member.alive and node.name not in remembered.drains
            if slot.member is None and _fits_role(member, node.role) and not is_another:
                slots[node.group_key][node.ordinal] = slot._replace(member=member)
                if pod != node.name:
                    addresses[node.name] = member.host
                continue
        foreign.append(member)
        if (
            named
            and named.ordinal in (own := slots[named.group_key])
            and _differs_only_in_domain(rest, named.roster, namespace)
        ):
            own[named.ordinal] = own[named.ordinal]._replace(namesake=member)
    remembered.addresses = addresses
    remembered.former_addresses = {other.host: by_old_ip[other.host] for other in foreign if other.host in by_old_ip}
    return [replace(roster, slots=slots[roster.key]) for roster in draft.rosters], foreign


def _differs_only_in_domain(rest_of_host: str, owner: Roster, namespace: str) -> bool:
    """Whether a host differs from our pod's in its DNS domain alone."""
    ours = [owner.group.headless_service, namespace]
    return not rest_of_host or rest_of_host.split(".")[:2] in (ours, ours[:1])


def _fits_role(member: Member, role: groups.Role) -> bool:
    if isinstance(member, members.Frontend):
        return role == groups.Role.FE
    return role in BACKEND_ROLES if isinstance(member, members.Backend) else role == groups.Role.BROKER


def watch_neighbours(draft: Draft) -> None:
    """Note what the backends that are not ours run, and when one that holds tablets last stopped or started."""
    if draft.doris is None:
        return
    backends = [backend for backend in draft.foreign if isinstance(backend, members.Backend)]
    releases = (version.parse(backend.version) for backend in backends if backend.alive or backend.tablets)
    draft.memory.foreign_release = min((release.line for release in releases if release), default=None)
    theirs = [backend for backend in backends if neighbours.stores_tablets(draft, backend)]
    runs = sorted((backend.id, backend.last_start or "", backend.alive) for backend in theirs)
    digest, known = hashlib.sha256(repr(runs).encode()).hexdigest()[:16], draft.memory.neighbours
    if not theirs:
        draft.memory.neighbours = None
    elif known is None or known.digest != digest:
        draft.memory.neighbours = memory.Neighbours(digest=digest, changed=draft.now)
