"""Each group's pods, claims and Doris members side by side, by ordinal."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, NamedTuple

from doris_admin_operator.api import kinds
from doris_admin_operator.api.cluster import groups
from doris_admin_operator.api.cluster.conf import Conf
from doris_admin_operator.doris import members
from doris_admin_operator.plan.model import pods
from doris_admin_operator.plan.model.result_cache import ResultCache
from doris_admin_operator.render import default_volumes, storage, volumes
from doris_admin_operator.render.fingerprint import Fingerprint

if TYPE_CHECKING:
    # mypy would let a guard assign to a cached property.
    cached_property = property
else:
    from functools import cached_property

STORING_ROLES = (groups.Role.BE, groups.Role.CN)
"""Their members can hold tablets."""
BACKEND_ROLES = (*STORING_ROLES, groups.Role.COMPUTE)
ROLES_WITH_COPIES = (groups.Role.FE, *STORING_ROLES)

Member = members.Frontend | members.Backend | members.Broker


def replicas_of(statefulset: kinds.Object | None) -> int:
    return int(statefulset["spec"].get("replicas", 1)) if statefulset else 0


class Slot(NamedTuple):
    """What was found at one ordinal. `Node` describes the fields."""

    pod: pods.Pod | None = None
    claims: tuple[pods.Claim, ...] = ()
    member: Member | None = None
    namesake: Member | None = None
    copied_conf: Conf | None = None


@dataclass(frozen=True, eq=False)
class Node:
    """One ordinal of one group. Any of its pod, claims and member can be absent."""

    roster: "Roster" = field(repr=False)
    ordinal: int
    name: str
    role: groups.Role
    group_key: str
    pod: pods.Pod | None
    claims: tuple[pods.Claim, ...]
    member: Member | None
    namesake: Member | None
    """A member that is not ours by its whole host name, and yet starts with this pod's name."""
    copied_conf: Conf | None
    """The configuration in its pod's copy of the .conf files."""

    @property
    def conf(self) -> Conf | None:
        """The configuration that its pod has. Without a copy, that is what the ConfigMap says now."""
        return self.copied_conf or self.roster.conf

    @property
    def frontend(self) -> members.Frontend | None:
        return self.member if isinstance(self.member, members.Frontend) else None

    @property
    def backend(self) -> members.Backend | None:
        return self.member if isinstance(self.member, members.Backend) else None

    @property
    def is_master(self) -> bool:
        return self.frontend is not None and self.frontend.is_master

    @property
    def wanted(self) -> bool:
        return self.ordinal < self.roster.wanted

    @property
    def pod_ready(self) -> bool:
        return self.pod is not None and self.pod.ready and not self.pod.terminating

    @property
    def alive(self) -> bool:
        """Whether Doris says that its member is alive.

        A backend that is shutting down still reads alive, and is not.
        """
        if self.member is None or not self.member.alive:
            return False
        return not (isinstance(self.member, members.Backend) and self.member.shutting_down)

    @property
    def listed_alive(self) -> bool:
        """Whether Doris still counts on its replicas, as it does while a backend shuts down."""
        return self.member is not None and self.member.alive

    @property
    def stores_tablets(self) -> bool:
        return self.role in STORING_ROLES and self.backend is not None and self.backend.tablets > 0

    @property
    def serving(self) -> bool:
        """Whether its pod is Ready and its member alive.

        Doris does not list the MetaService, so there Ready is enough.
        """
        return self.pod_ready and (self.alive or self.role == groups.Role.META_SERVICE)

    @property
    def state(self) -> str:
        """Why it is not serving, as a sentence."""
        if self.pod is None:
            return f"{self.name} has no pod yet"
        if not self.pod_ready:
            return f"{self.name} {self.pod.state}"
        if self.member is None:
            return f"{self.name} is not listed in Doris"
        error = self.member.error[:200]
        return f"{self.name} is not alive in Doris" + (f": {error}" if error else "")

    @cached_property
    def data_claims(self) -> Sequence[pods.Claim] | None:
        """The claims that hold its data. None if some of its data is on no claim."""
        roster = self.roster
        if self.pod is None or self.conf is None:
            return self.claims or None
        spec = self.pod.body["spec"]
        mounted = roster.results.call(self.name, volumes.data_volumes, spec, roster.group.container, self.conf)
        if self.copied_conf and not all(mounted):
            return None
        # Without a copy, a path with no mount was added to the config after this pod started, and holds nothing yet.
        names = [volume.get("persistentVolumeClaim", {}).get("claimName") for volume in mounted if volume]
        return [claim for claim in self.claims if claim.name in names] if names and all(names) else None

    @cached_property
    def restart_empties(self) -> bool:
        """Whether a new pod would start without the data that this one has."""
        if self.pod is None or not self.pod.has_run:
            return False
        kept = {f"{template}-{self.name}" for template in self.roster.claim_templates}
        lost = (claim.terminating or claim.name not in kept for claim in self.claims if self.mounts(claim.name))
        data = self.data_claims
        if data is None or any(lost):
            return True
        live, conf = self.roster.live, self.roster.next_conf
        if live is None or conf is None:
            return False
        if self.role in ROLES_WITH_COPIES and self.conf and not set(self.conf.data_paths) <= set(conf.data_paths):
            return True
        ahead = self.roster.templates_at(live, conf.data_paths).values()
        return any(claim.name.removesuffix(f"-{self.name}") not in ahead for claim in data)

    @property
    def storage(self) -> str | None:
        """The UID of what holds its data, which is the pod itself where no claim does."""
        if self.pod is None:
            return None
        claims = self.data_claims
        return self.pod.uid if claims is None else next((claim.uid for claim in claims), None)

    def mounts(self, claim: str) -> bool:
        """Whether its pod has a volume for the claim of that name."""
        volumes_now = self.pod.body["spec"].get("volumes") or () if self.pod else ()
        return any(volume.get("persistentVolumeClaim", {}).get("claimName") == claim for volume in volumes_now)

    def has(self, uid: str | None) -> bool:
        """Whether that is its pod or one of its claims."""
        return (self.pod is not None and self.pod.uid == uid) or any(claim.uid == uid for claim in self.claims)

    @property
    def incarnation(self) -> str:
        """The ids of its pod and its backend, which change when the ordinal is taken by something new."""
        backend_id = self.backend.id if self.backend else ""
        return f"{self.pod.uid if self.pod else ''}/{backend_id}"


@dataclass(frozen=True, eq=False)
class Roster:
    """One group as far as the plan has come. A stage that decides more of it returns a new roster."""

    group: groups.NodeGroup
    """As it is to be rendered: while a new image is held, this has the one that runs."""
    live: kinds.Object | None
    """Its StatefulSet."""
    wanted: int
    size: int
    """The replicas that this plan gives the StatefulSet. Only a stage that knows it to be safe moves it."""
    slots: Mapping[int, Slot] = field(repr=False)
    results: ResultCache = field(default_factory=ResultCache, repr=False)
    conf: Conf | None = None
    copied_conf: Conf | None = None
    """The configuration in the copy that the live template names."""
    fingerprint: Fingerprint | None = None
    """None when the group cannot be rendered: it was removed or frozen, or something that it needs is missing."""
    default_claims: tuple[default_volumes.Existing, ...] | None = None
    """The default claims that it has. None for a group that began without defaults, and gets none."""
    overrides: tuple[str, ...] = ()
    """The overrides that the next write of the StatefulSet rests on."""
    stopped: bool = False
    """It has no pods for now, whatever its size: it hibernates, or waits for the group that it needs."""
    upgrades_after: str | None = None
    """The field of the group that must be upgraded before this one's template gets its new image."""
    withheld: bool = False
    """It is frozen for a change that is held. Its template is sound, so the pods that it should have are made."""
    has_spare: bool = False
    """The last of the wanted pods is only there to take the tablets of those that move."""
    keeps_claim_templates: bool = False
    """The spec's smaller claims are held, so new pods get claims like the others'."""

    @property
    def key(self) -> str:
        return self.group.key

    @property
    def role(self) -> groups.Role:
        return self.group.role

    @property
    def desired(self) -> int:
        """The replicas that the spec, or its DorisScaler, asks for."""
        return self.wanted - self.has_spare

    @property
    def next_conf(self) -> Conf | None:
        """The configuration that a new pod gets once this plan is carried out."""
        return self.conf if self.fingerprint else self.copied_conf or self.conf

    @property
    def live_replicas(self) -> int:
        return replicas_of(self.live)

    @property
    def controller_is_current(self) -> bool:
        """Whether the StatefulSet's controller can no longer make a pod from an earlier template."""
        if self.live is None:
            return True
        observed = (self.live.get("status") or {}).get("observedGeneration", 0)
        return bool(observed >= self.live["metadata"].get("generation", 0))

    @property
    def template_image(self) -> str | None:
        return pods.container_image(self.live["spec"]["template"]["spec"], self.group.container) if self.live else None

    @cached_property
    def claim_templates(self) -> Mapping[str, kinds.Object]:
        templates = self.live["spec"].get("volumeClaimTemplates") or () if self.live else ()
        return {template["metadata"]["name"]: template for template in templates}

    def frozen(self, *, withheld: bool = False) -> "Roster":
        """This group with its template kept as it is: it does not grow, and no pod of it is out of date."""
        return replace(self, fingerprint=None, withheld=withheld or self.withheld)

    def resting_on(self, overrides: tuple[str, ...]) -> "Roster":
        """This group with more overrides for the next write of its StatefulSet."""
        return replace(self, overrides=self.overrides + overrides) if overrides else self

    def templates_at(self, statefulset: kinds.Object, paths: Sequence[str]) -> dict[str, str]:
        """By path, the claim template that a StatefulSet mounts there, where it mounts one."""
        spec, subject = statefulset["spec"]["template"]["spec"], (self.key, *paths)
        mounted = self.results.call(subject, volumes.holding, spec, self.group.container, tuple(paths))
        pairs = zip(paths, mounted, strict=True)
        return {path: volume["name"] for path, volume in pairs if volume and volume.keys() == {"name"}}

    def irreplaceable(self, statefulset: kinds.Object | None) -> dict[str, str]:
        """By path, the claim templates that hold metadata, tablets or unflushed loads, as against a cache."""
        if statefulset is None or self.conf is None:
            return {}
        data = self.conf.data_paths if self.role in ROLES_WITH_COPIES else ()
        return self.templates_at(statefulset, [*data, *storage.write_ahead_paths(self.conf)])

    @cached_property
    def nodes(self) -> Sequence[Node]:
        return tuple(self._node(ordinal, slot) for ordinal, slot in sorted(self.slots.items()))

    @cached_property
    def running(self) -> Sequence[Node]:
        """The nodes that the StatefulSet gives a pod."""
        return tuple(node for node in self if node.ordinal < self.size)

    @property
    def leavers(self) -> list[Node]:
        """The members that Doris lists and the spec no longer wants."""
        return [node for node in self if node.member is not None and not node.wanted]

    @property
    def left_behind(self) -> list[Node]:
        """The ordinals past its size of which only claims are left."""
        return [node for node in self if node.ordinal >= self.size and node.claims and node.pod is None]

    def node(self, ordinal: int) -> Node:
        """The node at an ordinal, which is empty if nothing was found there."""
        return self._by_ordinal.get(ordinal) or self._node(ordinal, Slot())

    @cached_property
    def _by_ordinal(self) -> Mapping[int, Node]:
        return {node.ordinal: node for node in self}

    def _node(self, ordinal: int, slot: Slot) -> Node:
        group = self.group
        return Node(self, ordinal, f"{group.statefulset}-{ordinal}", group.role, group.key, *slot)

    def __iter__(self) -> Iterator[Node]:
        return iter(self.nodes)
