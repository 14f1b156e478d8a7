"""The one shape that both kinds of cluster are read into: a list of node groups."""

import dataclasses
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from enum import StrEnum
from typing import Literal, NamedTuple

from doris_admin_operator.api import kinds, names
from doris_admin_operator.api.checks import template_parts
from doris_admin_operator.api.checks.problems import Path, Problem
from doris_admin_operator.api.cluster import disaggregated, integrated, settings, vaults
from doris_admin_operator.api.cluster.component import AutoScalingPolicy, TakesLoads
from doris_admin_operator.api.kinds import ClusterKey, Kind, Object

ComponentSpec = integrated.Component | disaggregated.Component
ClusterSpec = integrated.DorisClusterSpec | disaggregated.DisaggregatedClusterSpec

DEFAULT_LOCATION = "default"

_COMPUTE_PREFIX = "cg-"
_POOL_PREFIX = "be-"


class Role(StrEnum):
    META_SERVICE = "ms"
    FE = "fe"
    BE = "be"
    CN = "cn"
    BROKER = "broker"
    COMPUTE = "compute"


INTEGRATED_ROLES = (Role.FE, Role.BE, Role.CN, Role.BROKER)
STATUS_FIELDS = {
    "ms": "metaServiceStatus",
    "fe": "feStatus",
    "be": "beStatus",
    "cn": "cnStatus",
    "broker": "brokerStatus",
}
"""By key, the groups that have a field of the status to themselves. Compute groups share a list, and so do pools."""


@dataclass(frozen=True, slots=True)
class ConfigMount:
    name: str
    mount_path: str | None
    field: str


@dataclass(frozen=True, slots=True)
class ExternalFrontend:
    hosts: tuple[str, ...]
    query_port: int | None


@dataclass(frozen=True, slots=True)
class FoundationDb:
    """Where FoundationDB is: either the address, or the ConfigMap whose `cluster-file` holds it."""

    address: str | None = None
    namespace: str | None = None
    name: str | None = None


@dataclass(frozen=True, slots=True)
class Reference:
    kind: Kind
    namespace: str
    name: str
    field: str
    group_key: str | None = None


class Login(NamedTuple):
    name: str
    password: str

    def __repr__(self) -> str:
        return f"Login({self.name!r}, ...)"


@dataclass(frozen=True, slots=True)
class NodeGroup:
    """One StatefulSet's worth of Doris members. With only its identity set, it is a group that left the spec."""

    key: str
    """What tells it from the cluster's other groups, in the memory, in annotations and in metrics."""
    role: Role
    """What its members are in Doris. Several groups can have one role."""
    field: str
    statefulset: str
    service: str
    headless_service: str
    selector: Mapping[str, str]
    labels: Mapping[str, str]
    """What the Apache operator labels the StatefulSet with, and `member_selector` finds it by."""
    container: str
    unique_id: str | None = None
    compute_group_name: str | None = None
    pool: str | None = None
    zone: str | None = None
    location: str | None = None
    """The tag that its backends must have in Doris. None leaves their tags alone."""
    replicas: int = 0
    image: str = ""
    election_number: int | None = None
    followers: int = 0
    """How many of the lowest ordinals vote. It may be above `replicas`."""
    allow_small_quorum: bool = False
    drains: bool = True
    deletes_drained_volumes: bool = False
    autoscaling: AutoScalingPolicy | None = None
    restart_requests: frozenset[str] = frozenset()
    config_maps: tuple[ConfigMount, ...] = ()
    fe_address: ExternalFrontend | None = None
    """The FE that these pods register with, when it is not the cluster's own."""
    path: Path = ()
    spec: ComponentSpec | None = dataclasses.field(default=None, repr=False)

    @property
    def removed(self) -> bool:
        return self.spec is None

    @property
    def restarted_as(self) -> tuple[str, ...]:
        """The keys under which a restart can be asked for. One of `be` is one of every backend."""
        return (self.role.value, self.key) if self.pool else (self.key,)

    @property
    def load_service(self) -> str | None:
        """The name of its Service for stream loads, if the spec asks for one."""
        return f"{self.statefulset}-load" if isinstance(self.spec, TakesLoads) and self.spec.load_service else None

    @property
    def ephemeral(self) -> bool:
        return self.spec is not None and self.spec.ephemeral


@dataclass(frozen=True, slots=True)
class Cluster:
    key: ClusterKey
    uid: str
    generation: int
    labels: Mapping[str, str]
    # kubectl's last-applied annotation repeats the spec, password and all.
    annotations: Mapping[str, str] = dataclasses.field(repr=False)
    decoupled: bool
    groups: tuple[NodeGroup, ...]
    spec: ClusterSpec = dataclasses.field(repr=False)
    hibernate: bool
    paused: bool
    restart_on_config_change: bool
    disruption_budgets: bool
    audit: settings.Audit
    tls: settings.Tls | None
    recovery: settings.Recovery
    auth_secret: str | None
    admin_user: Login | None
    external_fe: ExternalFrontend | None
    fdb: FoundationDb | None
    placement: Mapping[str, int] = dataclasses.field(default_factory=dict)
    """By location tag, the replicas that every table is to have. Empty leaves the tables alone."""
    max_unavailable: int | None = None
    warnings: tuple[Problem, ...] = ()
    generated_login: str | None = None
    """The Secret with root's password, where the spec names no login. The planner fills it in."""

    @property
    def login_secret(self) -> str | None:
        """The Secret that the pods' entry scripts log in with."""
        return self.auth_secret or self.generated_login

    @property
    def allows_volume_change(self) -> bool:
        return self.annotations.get(names.ALLOW_VOLUME_CHANGE) == "true"

    @property
    def storage_vaults(self) -> tuple[vaults.StorageVault, ...]:
        return self.spec.storage_vaults if isinstance(self.spec, disaggregated.DisaggregatedClusterSpec) else ()

    def group(self, role: Role) -> NodeGroup | None:
        """The first group of a role. That suits the FEs and the MetaService, of which a cluster has one group."""
        return next((group for group in self.groups if group.role is role), None)

    def field_of(self, group: NodeGroup, name: Literal["image", "config"]) -> str:
        """Where a person changes that setting of the group: in `beSpec`, for a pool that only inherits it."""
        pools = self.spec.be_pools if isinstance(self.spec, integrated.DorisClusterSpec) else ()
        inherits = any(pool.name == group.pool and not getattr(pool, name) for pool in pools)
        return f"{'beSpec' if inherits else group.field}.{name}"

    def references(self) -> tuple[Reference, ...]:
        """Every ConfigMap and Secret that the spec names for Doris or the operator to read."""
        found = [
            Reference(kind, self.key.namespace, name, field, group_key)
            for kind, name, field, group_key in self._named_objects()
            if name
        ]
        if self.fdb and self.fdb.namespace and self.fdb.name:
            field = "metaService.fdb.configMapNamespaceName"
            found.append(Reference(kinds.CONFIG_MAP, self.fdb.namespace, self.fdb.name, field, Role.META_SERVICE.value))
        return tuple(found)

    def _named_objects(self) -> Iterator[tuple[Kind, str | None, str, str | None]]:
        yield kinds.SECRET, self.auth_secret, "authSecret", None
        if self.tls:
            yield kinds.SECRET, self.tls.ca_secret, "tls.caSecret", None
            yield kinds.SECRET, self.tls.client_secret, "tls.clientSecret", None
        if kerberos := self.spec.kerberos_info:
            yield kinds.CONFIG_MAP, kerberos.krb5_config_map, "kerberosInfo.krb5ConfigMap", None
            yield kinds.SECRET, kerberos.keytab_secret_name, "kerberosInfo.keytabSecretName", None
        for vault in self.storage_vaults:
            yield kinds.SECRET, vault.credentials_secret, f"storageVaults[{vault.name}].credentialsSecret", None
        for group in self.groups:
            for mount in group.config_maps:
                yield kinds.CONFIG_MAP, mount.name, mount.field, group.key
            if group.spec is None:
                continue
            for index, secret in enumerate(group.spec.secrets):
                yield kinds.SECRET, secret.secret_name, f"{group.field}.secrets[{index}].secretName", group.key
            for index, variable in enumerate(group.spec.env_vars):
                for kind, name in _required_sources(variable):
                    yield kind, name, f"{group.field}.envVars[{index}].valueFrom", group.key
            for kind, name, field in template_parts.references(group.spec.pod_template):
                yield kind, name, f"{group.field}.{field}", group.key


def _required_sources(variable: Object) -> Iterator[tuple[Kind, str]]:
    sources = variable.get("valueFrom")
    for kind, key in (kinds.SECRET, "secretKeyRef"), (kinds.CONFIG_MAP, "configMapKeyRef"):
        source = sources.get(key) if isinstance(sources, dict) else None
        if isinstance(source, dict) and isinstance(source.get("name"), str) and not source.get("optional"):
            yield kind, source["name"]


def compute_key(unique_id: str) -> str:
    return _COMPUTE_PREFIX + unique_id.replace("_", "-")


def pool_key(name: str) -> str:
    return _POOL_PREFIX + name


def role_of(group_key: str) -> Role | None:
    """The role that a key begins with, or None if it is no group's key."""
    if group_key.startswith(_COMPUTE_PREFIX):
        return Role.COMPUTE
    first = group_key.partition("-")[0]
    return Role(first) if first in STATUS_FIELDS else None


def identity(key: ClusterKey, group_key: str, unique_id: str | None = None) -> NodeGroup:
    """A group's names and labels, which are the Apache operator's so that its objects are ours in place."""
    group_key, role = str(group_key), role_of(group_key)
    if role is None:
        raise ValueError(f"{group_key!r} is no group")
    if key.kind == kinds.DORIS_CLUSTER:
        name = f"{key.name}-{group_key}"
        pool = group_key.removeprefix(_POOL_PREFIX) if group_key.startswith(_POOL_PREFIX) else None
        # A claim gets its StatefulSet's selector as labels, by which `pool_selector` finds it when all else is gone.
        marks = names.owned_labels(key) if pool else {}
        return NodeGroup(
            key=group_key,
            role=role,
            pool=pool,
            field=f"bePools[{pool}]" if pool else f"{group_key}Spec",
            statefulset=name,
            service=f"{name}-service",
            headless_service=f"{name}-internal",
            selector={names.OWNER_LABEL: name, names.COMPONENT_LABEL: role.value, **marks},
            labels={names.OWNER_LABEL: key.name, names.COMPONENT_LABEL: role.value},
            container=role.value,
        )
    in_cluster = {names.DISAGGREGATED_CLUSTER_LABEL: key.name}
    of_type = {names.DISAGGREGATED_TYPE_LABEL: role.value}
    owned = {names.DISAGGREGATED_OWNER_LABEL: key.name}
    if role is Role.COMPUTE:
        suffix = group_key.removeprefix(_COMPUTE_PREFIX)
        unique_id = unique_id or suffix
        name = f"{key.name}-{suffix}"
        return NodeGroup(
            key=group_key,
            role=role,
            field=f"computeGroups[{unique_id}]",
            statefulset=name,
            service=f"{name}-external",
            headless_service=name,
            selector={**in_cluster, **of_type, names.UNIQUE_ID_LABEL: unique_id},
            labels={**in_cluster, **owned, names.UNIQUE_ID_LABEL: unique_id},
            container="compute",
            unique_id=unique_id,
            compute_group_name=unique_id.replace("-", "_"),
        )
    name = f"{key.name}-{group_key}"
    frontend = role is Role.FE
    return NodeGroup(
        key=group_key,
        role=role,
        field="feSpec" if frontend else "metaService",
        statefulset=name,
        service=name,
        headless_service=f"{name}-internal" if frontend else name,
        selector={**in_cluster, **of_type, **owned},
        labels={**in_cluster, **of_type},
        container="fe" if frontend else "metaservice",
    )


def is_paused(annotations: Mapping[str, str]) -> bool:
    """Whether the annotations pause the cluster. A mistyped value does, to be on the safe side."""
    return annotations.get(names.PAUSED, "").strip().lower() not in ("", "false")


def drains(spec: ClusterSpec) -> bool:
    return not isinstance(spec, disaggregated.DisaggregatedClusterSpec) or spec.enable_decommission is not False


def group_for_key(cluster: Cluster, key: str, unique_id: str | None = None) -> NodeGroup:
    """The spec's group with that key, or else the identity of one that was removed."""
    return next((group for group in cluster.groups if group.key == key), None) or _removed(cluster, key, unique_id)


def removed_group(cluster: Cluster, labels: Mapping[str, str]) -> NodeGroup | None:
    """The identity of the group whose StatefulSet, pod or claim has these labels, whether or not it is in the spec."""
    if not cluster.decoupled:
        component = labels.get(names.COMPONENT_LABEL, "")
        if component not in INTEGRATED_ROLES:
            return None
        # A pod or a claim names its StatefulSet, which ends in the key.
        owner, prefix = labels.get(names.OWNER_LABEL, ""), f"{cluster.key.name}-"
        return _removed(cluster, owner.removeprefix(prefix) if owner.startswith(f"{prefix}{component}-") else component)
    if unique_id := labels.get(names.UNIQUE_ID_LABEL):
        return _removed(cluster, compute_key(unique_id), unique_id)
    pod_type = labels.get(names.DISAGGREGATED_TYPE_LABEL, "")
    return _removed(cluster, pod_type) if pod_type in (Role.FE, Role.META_SERVICE) else None


def _removed(cluster: Cluster, key: str, unique_id: str | None = None) -> NodeGroup:
    return dataclasses.replace(identity(cluster.key, key, unique_id), drains=drains(cluster.spec))


def member_selector(
    key: ClusterKey, kind: Kind = kinds.POD, group_keys: Iterable[str] = ()
) -> dict[str, str | tuple[str, ...]]:
    """The labels that find one cluster's pods, claims or StatefulSets, whichever operator made them.

    `group_keys` are those of its groups that are not named for their role alone. The kind matters: the BE pods of
    cluster `a` carry the very labels of cluster `a-be`'s BE StatefulSet.
    """
    if key.kind == kinds.DISAGGREGATED_CLUSTER:
        return {names.DISAGGREGATED_CLUSTER_LABEL: key.name}
    if kind in (kinds.POD, kinds.CLAIM):
        every_key = dict.fromkeys((*INTEGRATED_ROLES, *group_keys))
        return {names.OWNER_LABEL: tuple(f"{key.name}-{group_key}" for group_key in every_key)}
    return {names.OWNER_LABEL: key.name}


def pool_selector(key: ClusterKey) -> dict[str, str]:
    """The labels that the pods and claims of all of a cluster's pools have. Those of `beSpec` may have them too."""
    return {**names.owned_labels(key), names.COMPONENT_LABEL: Role.BE.value}


def pool_keys(key: ClusterKey, bodies: Iterable[Object]) -> list[str]:
    """The keys of the pools that these pods or claims belong to."""
    owners = {(body["metadata"].get("labels") or {}).get(names.OWNER_LABEL, "") for body in bodies}
    prefix = f"{key.name}-"
    return sorted(owner.removeprefix(prefix) for owner in owners if owner.startswith(prefix + _POOL_PREFIX))


def cluster_keys(body: Object) -> tuple[ClusterKey, ...]:
    """The cluster that an object belongs to by its labels, if any."""
    namespace = body["metadata"].get("namespace", "")
    labels = body["metadata"].get("labels") or {}
    if name := labels.get(names.CLUSTER_LABEL):
        candidates = (ClusterKey(kind, namespace, name) for kind in kinds.CLUSTERS)
        return tuple(key for key in candidates if labels.get(names.KIND_LABEL, key.short_kind) == key.short_kind)
    if name := labels.get(names.DISAGGREGATED_CLUSTER_LABEL):
        return (ClusterKey(kinds.DISAGGREGATED_CLUSTER, namespace, name),)
    if name := labels.get(names.OWNER_LABEL):
        if body.get("kind") in (kinds.POD.name, kinds.CLAIM.name):
            name = name.rpartition("-")[0]
        return (ClusterKey(kinds.DORIS_CLUSTER, namespace, name),) if name else ()
    return ()
