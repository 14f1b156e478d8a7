"""What a group needs before it can be rendered: the ConfigMaps and Secrets that the spec names."""

from collections.abc import Mapping

from doris_admin_operator.api import kinds
from doris_admin_operator.api.checks import problems
from doris_admin_operator.api.cluster import conf, groups
from doris_admin_operator.plan import conf_copies, host_names, snapshot
from doris_admin_operator.plan.draft import Draft, Remark
from doris_admin_operator.plan.roster import Roster
from doris_admin_operator.render import fingerprint, mysql_client

NOT_GRANTED: kinds.Object = {"kind": "Status", "reason": "Forbidden"}
"""Stands for a referenced object that the operator refuses to read, whether or not it exists."""
_FDB_KEY = "cluster-file"
_NEEDS_PORTS_OF = {groups.Role.META_SERVICE: None, groups.Role.FE: groups.Role.META_SERVICE}


def prerequisite(role: groups.Role) -> groups.Role | None:
    """The role that pods of this one register with."""
    return _NEEDS_PORTS_OF.get(role, groups.Role.FE)


def read_conf(
    cluster: groups.Cluster, objects: snapshot.Objects, group: groups.NodeGroup, by_name: bool = False
) -> conf.Conf:
    return _conf_among(cluster, objects.referenced, group, by_name)


def _conf_among(
    cluster: groups.Cluster,
    referenced: Mapping[tuple[kinds.Kind, str, str], kinds.Object],
    group: groups.NodeGroup,
    by_name: bool,
) -> conf.Conf:
    config_maps = {
        name: body
        for (kind, namespace, name), body in referenced.items()
        if kind == kinds.CONFIG_MAP and namespace == cluster.key.namespace
    }
    return conf.read_conf(group, config_maps, host_names=by_name)


def fdb_endpoint(draft: Draft) -> str | None:
    fdb = draft.cluster.fdb
    if fdb is None or fdb.address:
        return fdb.address if fdb else None
    config_map = draft.seen.objects.referenced.get((kinds.CONFIG_MAP, fdb.namespace or "", fdb.name or "")) or {}
    return str((config_map.get("data") or {}).get(_FDB_KEY, "")).strip() or None


def fe_demanded_certificate(draft: Draft) -> bool:
    return any(node.pod and mysql_client.ANNOTATION in node.pod.annotations for node in draft.nodes(groups.Role.FE))


def resolve(draft: Draft) -> None:
    """Give each group whose inputs are whole its fingerprint, and report what is missing for the others."""
    cluster = draft.cluster
    for warning in cluster.warnings:
        draft.warn(warning.reason, str(warning))
    lacking = _lacking(draft)
    conf_copies.attach(draft)
    host_names.establish(draft)
    for each in draft.rosters:
        if each.group.removed:
            continue
        try:
            each.conf = _safe_conf(draft, each)
        except problems.Invalid as invalid:
            if each.group.key not in lacking:
                draft.problems.append(Remark("InvalidConfig", str(invalid), each.group.key))
            continue
        for warning in each.conf.warnings:
            draft.warn("Config", str(warning))
        needed = [other for other in draft.rosters if other.role == prerequisite(each.role) and not other.group.removed]
        if not lacking & {each.group.key, None} and all(other.conf for other in needed):
            each.fingerprint = draft.seen.memo.call(each.group.key, fingerprint.of, cluster, each.group, each.conf)


def _safe_conf(draft: Draft, each: Roster) -> conf.Conf:
    """Read a group's configuration. Raises Invalid for a hazard, unless its StatefulSet has it already."""
    inputs = draft.cluster, draft.seen.objects.referenced, each.group, bool(draft.memory.host_names)
    settings = draft.seen.memo.call(each.group.key, _conf_among, *inputs)
    annotations = (each.live["spec"]["template"]["metadata"].get("annotations") or {}) if each.live else {}
    applied = fingerprint.from_annotations(annotations)
    is_new = each.live is None or (applied is not None and not settings.has_digest(applied.config))
    hazards = [*settings.hazards, *host_names.hazards(draft, each, settings)]
    tls = draft.cluster.tls
    if each.role == groups.Role.FE and settings.demands_client_certificate and tls and not tls.client_secret:
        message = (
            "is required while the FEs have ssl_force_client_auth: neither the operator nor a starting pod can log in "
            "without a certificate. Name a Secret with tls.crt and tls.key"
        )
        hazards.append(problems.Problem("tls.clientSecret", message))
        is_new |= mysql_client.ANNOTATION in annotations
    if hazards and is_new:
        raise problems.Invalid(hazards)
    for hazard in hazards:
        draft.warn("Config", str(hazard))
    return settings


def _lacking(draft: Draft) -> set[str | None]:
    """The keys of the groups that lack something. None stands for all of them."""
    lacking = set()
    for reference in draft.cluster.references():
        body = draft.seen.objects.referenced.get((reference.kind, reference.namespace, reference.name))
        if body == NOT_GRANTED:
            draft.problems.append(Remark("NamespaceNotGranted", _not_granted(reference), reference.group_key or ""))
            lacking.add(reference.group_key)
        if body is not None:
            continue
        message = (
            f"{reference.field}: {reference.kind.name} {reference.name} does not exist in namespace "
            f"{reference.namespace}. Create it, or correct the name."
        )
        draft.problems.append(Remark(f"Missing{reference.kind.name}", message, reference.group_key or ""))
        if not reference.field.startswith("tls."):
            lacking.add(reference.group_key)
    fdb, key = draft.cluster.fdb, groups.Role.META_SERVICE.value
    if fdb and key not in lacking and fdb_endpoint(draft) is None:
        message = (
            f"metaService.fdb.configMapNamespaceName: ConfigMap {fdb.name} has no {_FDB_KEY} yet. "
            "Wait for FoundationDB's operator to write it, or set metaService.fdb.address."
        )
        draft.problems.append(Remark("MissingFoundationDB", message, key))
        lacking.add(key)
    return lacking


def _not_granted(reference: groups.Reference) -> str:
    return (
        f"{reference.field}: the operator does not read ConfigMap {reference.name}, which is in another namespace. "
        f"Have its administrator add {reference.namespace} to the chart's foundationdbNamespaces "
        "(--foundationdb-namespace), or set metaService.fdb.address."
    )
