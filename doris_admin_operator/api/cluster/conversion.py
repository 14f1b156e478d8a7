"""Turns a parsed spec of either kind into a Cluster of node groups."""

import dataclasses
from collections.abc import Iterator, Mapping

from doris_admin_operator.api import kinds, names
from doris_admin_operator.api.checks.problems import Path
from doris_admin_operator.api.cluster import component, disaggregated, groups, integrated, pools
from doris_admin_operator.api.cluster.groups import Role


def to_cluster(body: kinds.Object, spec: groups.ClusterSpec) -> groups.Cluster:
    metadata = body["metadata"]
    key = kinds.ClusterKey(kinds.of(body), metadata.get("namespace") or "default", metadata["name"])
    annotations = metadata.get("annotations") or {}
    external_fe = _external_frontend(spec)
    user = spec.admin_user
    return groups.Cluster(
        key=key,
        uid=metadata.get("uid", ""),
        generation=metadata.get("generation", 0),
        labels=metadata.get("labels") or {},
        annotations=annotations,
        decoupled=isinstance(spec, disaggregated.DisaggregatedClusterSpec),
        groups=tuple(
            _group(key, role, path, part, annotations, groups.drains(spec), external_fe)
            for role, path, part in _components(spec)
        ),
        spec=spec,
        hibernate=spec.hibernate,
        paused=groups.is_paused(annotations),
        restart_on_config_change=spec.enable_restart_when_config_change,
        disruption_budgets=spec.pod_disruption_budgets,
        audit=spec.audit,
        tls=spec.tls,
        recovery=spec.recovery,
        auth_secret=spec.auth_secret or None,
        admin_user=groups.Login(user.name or "root", user.password) if user and (user.name or user.password) else None,
        external_fe=external_fe,
        fdb=_foundationdb(spec, key.namespace),
        placement=spec.replica_placement if isinstance(spec, integrated.DorisClusterSpec) else {},
        max_unavailable=spec.rollout.max_unavailable if isinstance(spec, integrated.DorisClusterSpec) else None,
    )


def _components(spec: groups.ClusterSpec) -> Iterator[tuple[Role, Path, groups.ComponentSpec]]:
    if isinstance(spec, disaggregated.DisaggregatedClusterSpec):
        yield Role.META_SERVICE, ("spec", "metaService"), spec.meta_service
        yield Role.FE, ("spec", "feSpec"), spec.fe_spec
        for index, group in enumerate(spec.compute_groups):
            yield Role.COMPUTE, ("spec", "computeGroups", index), group
        return
    parts = {Role.FE: spec.fe_spec, Role.BE: spec.be_spec, Role.CN: spec.cn_spec, Role.BROKER: spec.broker_spec}
    for role, part in parts.items():
        if part is not None:
            yield role, ("spec", f"{role}Spec"), part
        for index, pool in enumerate(spec.be_pools if role is Role.BE else ()):
            yield role, ("spec", "bePools", index), pools.inheriting(pool, spec.be_spec)


def _group(
    key: kinds.ClusterKey,
    role: Role,
    path: Path,
    spec: groups.ComponentSpec,
    annotations: Mapping[str, str],
    drains: bool,
    external_fe: groups.ExternalFrontend | None,
) -> groups.NodeGroup:
    if isinstance(spec, disaggregated.ComputeGroup):
        identity = groups.identity(key, groups.compute_key(spec.unique_id), spec.unique_id)
    elif isinstance(spec, integrated.BePool):
        identity = groups.identity(key, groups.pool_key(spec.name))
        identity = dataclasses.replace(identity, zone=spec.zone or None, location=pools.location(spec))
    else:
        identity = groups.identity(key, role.value)
    decoupled = isinstance(spec, disaggregated.Component)
    election_number = spec.election_number if isinstance(spec, component.Frontends) else None
    default_replicas = max(2 if decoupled and role is not Role.COMPUTE else 1, election_number or 0)
    followers = (election_number or (1 if decoupled else 3)) if role is Role.FE else 0
    # The Apache operator runs every follower of a disaggregated cluster, whatever `replicas` says.
    fewest = followers if decoupled else 0
    restart_keys = [
        annotation
        for key in identity.restarted_as
        for annotation in (names.RESTART_PREFIX + key, names.APACHE_RESTART.get(key, ""))
    ]
    return dataclasses.replace(
        identity,
        replicas=default_replicas if spec.replicas is None else max(spec.replicas, fewest),
        image=spec.image,
        election_number=election_number,
        followers=followers,
        allow_small_quorum=isinstance(spec, component.Frontends) and spec.allow_quorum_below_three,
        drains=drains,
        deletes_drained_volumes=isinstance(spec, component.Backends) and spec.delete_drained_volumes,
        autoscaling=spec.auto_scaling_policy if isinstance(spec, component.Autoscaled) else None,
        restart_requests=frozenset(f"{name}={annotations[name]}" for name in restart_keys if annotations.get(name)),
        config_maps=tuple(
            groups.ConfigMount(name, mount_path or None, f"{identity.field}.{field}")
            for name, mount_path, field in _config_maps(spec)
            if name
        ),
        fe_address=_written_address(spec) or external_fe,
        path=path,
        spec=spec,
    )


def _config_maps(spec: groups.ComponentSpec) -> Iterator[tuple[str, str, str]]:
    if isinstance(spec, disaggregated.Component):
        for index, entry in enumerate(spec.config_maps):
            yield entry.name, entry.mount_path, f"configMaps[{index}].name"
        return
    yield spec.config_map_info.config_map_name, "", "configMapInfo.configMapName"
    for index, mount in enumerate(spec.config_map_info.config_maps):
        yield mount.config_map_name, mount.mount_path, f"configMapInfo.configMaps[{index}].configMapName"


def _written_address(spec: groups.ComponentSpec) -> groups.ExternalFrontend | None:
    if not isinstance(spec, integrated.Component) or spec.fe_address is None:
        return None
    endpoints = spec.fe_address.endpoints
    hosts = tuple(host for host in endpoints.address or (spec.fe_address.service_name,) if host)
    return groups.ExternalFrontend(hosts, endpoints.port or None) if hosts else None


def _external_frontend(spec: groups.ClusterSpec) -> groups.ExternalFrontend | None:
    if spec.fe_spec is not None:
        return _written_address(spec.fe_spec)
    return next(filter(None, (_written_address(part) for _, _, part in _components(spec))), None)


def _foundationdb(spec: groups.ClusterSpec, namespace: str) -> groups.FoundationDb | None:
    if not isinstance(spec, disaggregated.DisaggregatedClusterSpec):
        return None
    fdb = spec.meta_service.fdb
    if address := fdb.address.strip():
        return groups.FoundationDb(address=address)
    source = fdb.config_map_namespace_name
    return groups.FoundationDb(namespace=source.namespace or namespace, name=source.name) if source.name else None
