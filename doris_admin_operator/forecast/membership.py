"""Doris's members as the projection imagines them: each pod registers as it starts, and an election has a winner."""

import dataclasses
import itertools
from collections.abc import Iterator
from typing import TypeVar

from doris_admin_operator.api.cluster import conf
from doris_admin_operator.api.cluster.groups import Role
from doris_admin_operator.doris import members, version
from doris_admin_operator.plan.facts import compute_groups, hosts, quorum
from doris_admin_operator.plan.model import clock, snapshot
from doris_admin_operator.plan.model.roster import Member, Node, Roster
from doris_admin_operator.plan.model.view import View
from doris_admin_operator.plan.operations import brokers

M = TypeVar("M", members.Frontend, members.Backend, members.Broker)

_NEW_CLUSTER_ID = "new"
_FIRST_NEW_BACKEND_ID = 2**62


class Membership:
    def __init__(self, view: View) -> None:
        """Starts from the members of `view`, which is the live cluster with nothing decided yet."""
        self._view = view
        self._rosters = {each.group.statefulset: each for each in view.rosters}
        self._ids = itertools.count(_FIRST_NEW_BACKEND_ID)
        self.cluster_id = view.memory.cluster_id or _NEW_CLUSTER_ID
        self.by_name: dict[str, Member] = {node.name: node.member for node in view.nodes() if node.member}
        """By pod, or by address for a member that is not ours."""
        self.by_name |= {member.address: member for member in view.foreign}
        is_down = view.doris is None and view.memory.followers
        self._unread_frontends = set(view.memory.frontends if is_down else ())
        """They come back in the role that they had, whatever the spec now says."""
        self.elections: list[tuple[str, str]] = []
        """Each master that left while others could win, and the one that is taken to."""

    def of_type(self, kind: type[M]) -> dict[str, M]:
        return {name: member for name, member in self.by_name.items() if isinstance(member, kind)}

    def node(self, pod: str) -> Node:
        statefulset, ordinal = hosts.split_name(pod) or ("", 0)
        return self._rosters[statefulset].node(ordinal)

    def is_ours(self, pod: str) -> bool:
        return (hosts.split_name(pod) or ("",))[0] in self._rosters

    @property
    def master(self) -> str | None:
        return next((name for name, each in self.of_type(members.Frontend).items() if each.is_master), None)

    def update(self, name: str, **changes: object) -> None:
        self.by_name[name] = dataclasses.replace(self.by_name[name], **changes)  # type: ignore[arg-type]

    def stop(self, pod: str) -> None:
        if pod not in self.by_name:
            return
        was_master = self.master == pod
        self.update(pod, alive=False)
        if was_master:
            self.update(pod, is_master=False)
            if winner := next(self._candidates(), None):
                self.update(winner, is_master=True)
                self.elections.append((pod, winner))

    def add_ahead(self, pod: str) -> None:
        """Lists a backend whose pod does not run yet."""
        self.by_name[pod] = dataclasses.replace(self._newcomer(self.node(pod), 0), alive=False)

    def start(self, pod: str, image: str, capacity: int, now: float) -> None:
        node = self.node(pod)
        if node.role == Role.META_SERVICE:
            return
        if pod not in self.by_name:
            self.by_name[pod] = self._newcomer(node, capacity)
        self.update(pod, alive=True, error="")
        member, stamp = self.by_name[pod], clock.stamp(now)
        if not isinstance(member, members.Broker):
            self.update(pod, last_start=stamp, version=str(version.of_image(image) or member.version))
        if isinstance(member, members.Backend):
            self.update(pod, last_tablet_report=stamp, shutting_down=False)
            if member.total_bytes <= 1:
                self.update(pod, total_bytes=capacity, available_bytes=capacity)

    def elect(self) -> None:
        if self.master is None and (winner := next(self._candidates(), None)):
            self.update(winner, is_master=True)

    def catch_up(self) -> None:
        frontends = self.of_type(members.Frontend)
        latest = max((each.journal_id for each in frontends.values()), default=0)
        for name in (name for name, each in frontends.items() if each.alive):
            self.update(name, journal_id=latest)

    def _candidates(self) -> Iterator[str]:
        """The live followers, lowest ordinal first, and so those that stay before those that leave."""
        alive = [name for name, member in self.by_name.items() if member.alive and quorum.votes(member)]
        return iter(sorted(alive, key=lambda name: (len(name), name)))

    def _newcomer(self, node: Node, capacity: int) -> Member:
        each, host = node.roster, hosts.host(self._view.seen, node)

        def port(key: str) -> int:
            # A group that has left the spec has no configuration.
            return each.conf.port(key) if each.conf else conf.LAYOUTS[node.role].ports[key]

        if node.role == Role.FE:
            votes = node.ordinal < each.group.followers
            if node.name in self._unread_frontends:
                self._unread_frontends.remove(node.name)
                votes = node.name in self._view.memory.followers
            return members.Frontend(
                name=f"fe_{next(self._ids)}",
                host=host,
                edit_log_port=port("edit_log_port"),
                role=members.FrontendRole.FOLLOWER if votes else members.FrontendRole.OBSERVER,
                cluster_id=self.cluster_id,
            )
        if node.role == Role.BROKER:
            return members.Broker(brokers.name(next(iter(each), node)), host, port("broker_ipc_port"))
        return members.Backend(
            id=next(self._ids),
            host=host,
            heartbeat_port=port("heartbeat_service_port"),
            available_bytes=capacity,
            total_bytes=capacity,
            location=each.group.location or self._view.memory.locations.get(node.name, members.DEFAULT_LOCATION),
            compute_only=each.conf is not None and each.conf.computes_only,
            compute_group_id=self._compute_group_id(each),
            compute_group_name=compute_groups.current_name(self._view, each),
        )

    def _compute_group_id(self, each: Roster) -> str | None:
        if each.role != Role.COMPUTE:
            return None
        known = self._view.memory.compute_groups.get(each.group.key)
        return known.id if known else each.group.key

    def witnesses(self) -> list[snapshot.Witness]:
        return [snapshot.Witness(self.master, self.cluster_id, True)] if self.master else []
