"""The environment variables that the official images' entry scripts read."""

import hashlib
import math
import re

from doris_admin_operator.api import names
from doris_admin_operator.api.checks import quantity
from doris_admin_operator.api.cluster import component, groups
from doris_admin_operator.api.cluster.conf import LAYOUTS, Conf
from doris_admin_operator.api.cluster.groups import Cluster, NodeGroup, Role
from doris_admin_operator.api.kinds import ClusterKey, Object
from doris_admin_operator.render import inputs, mysql_client, volumes
from doris_admin_operator.render.inputs import Facts

FE_PORT = "FE_QUERY_PORT"
META_SERVICE_ENDPOINT = "MS_ENDPOINT"
_POD_FIELDS = {
    "POD_NAME": "metadata.name",
    "POD_IP": "status.podIP",
    "HOST_IP": "status.hostIP",
    "POD_NAMESPACE": "metadata.namespace",
}
_JAVA_KRB5_OPTION = re.compile(r"-Djava\.security\.krb5\.conf=([^\s\"']+)")
_EXPANDING_DOLLAR = re.compile(r"\$(?=[$(])")


def variables(cluster: Cluster, group: NodeGroup, conf: Conf, facts: Facts) -> list[Object]:
    """The Doris container's variables.

    The user's own variables replace our defaults, but not those that say where the pod belongs in Doris.
    """
    spec = inputs.component_of(group)
    from_pod = [
        {"name": name, "valueFrom": {"fieldRef": {"apiVersion": "v1", "fieldPath": path}}}
        for name, path in _POD_FIELDS.items()
    ]
    defaults = literals(_defaults(cluster, group) | _kerberos(cluster, group, conf))
    if mysql_client.options(cluster, group, conf, facts):
        defaults += literals({"MYSQL_HOME": mysql_client.HOME})
    fixed = literals(_membership(cluster, group, conf, facts) | _backend_options(spec))
    # An apply refuses a repeated name. The survivor keeps its later place, since it may refer to those before it.
    last: dict[str, Object] = {}
    for variable in (*from_pod, *defaults, *spec.env_vars, *fixed):
        last.pop(variable.get("name", ""), None)
        last[variable.get("name", "")] = variable
    return list(last.values())


def password_in(pod_spec: Object, container: str) -> str | None:
    """The password that a template has as a variable, as `literal` wrote it."""
    listed = (entry for each in pod_spec["containers"] if each["name"] == container for entry in each.get("env") or ())
    return next((entry.get("value") for entry in listed if entry["name"] == "PASSWD"), None)


def literals(values: dict[str, str]) -> list[Object]:
    return [{"name": name, "value": literal(value)} for name, value in values.items()]


def literal(text: str) -> str:
    """Text that survives the kubelet's expansion of `$(NAME)` and `$$` in variables and commands."""
    return _EXPANDING_DOLLAR.sub("$$", text)


def instance_id(key: ClusterKey) -> int:
    """The id of a decoupled cluster's data in the MetaService.

    Data is stored under it, so it must stay the Apache operator's number.
    """
    digest = hashlib.sha256(f"{key.namespace}-{key.name}".encode()).digest()
    return 10**9 + int.from_bytes(digest, "big") % 10**9


def _defaults(cluster: Cluster, group: NodeGroup) -> dict[str, str]:
    values = {"CONFIGMAP_MOUNT_PATH": names.CONFIG_MOUNT_PATH, "DNS_READY_TIMEOUT": "120", "DNS_READY_INTERVAL": "2"}
    if not cluster.decoupled:
        values |= {"DORIS_ROOT": names.DORIS_ROOT, "USER": "root"}
    if cluster.admin_user and inputs.logs_in(group):
        values["USER"] = cluster.admin_user.name
        if cluster.admin_user.password:
            values["PASSWD"] = cluster.admin_user.password
    return values


def _kerberos(cluster: Cluster, group: NodeGroup, conf: Conf) -> dict[str, str]:
    kerberos = inputs.kerberos_of(cluster, group)
    if kerberos is None:
        return {}
    java_options = " ".join(conf.get(key) or "" for key in ("JAVA_OPTS_FOR_JDK_17", "JAVA_OPTS"))
    option = _JAVA_KRB5_OPTION.search(java_options) if LAYOUTS[conf.role].java else None
    return {
        "KRB5_MOUNT_PATH": volumes.KRB5_PATH,
        "KRB5_CONFIG": option[1] if option else conf.get("kerberos_krb5_conf_path") or "/etc/krb5.conf",
        "KEYTAB_MOUNT_PATH": volumes.KEYTAB_PATH,
        "KEYTAB_FINAL_USED_PATH": kerberos.keytab_path or volumes.KEYTAB_PATH,
    }


def _membership(cluster: Cluster, group: NodeGroup, conf: Conf, facts: Facts) -> dict[str, str]:
    if group.role is Role.META_SERVICE:
        return {"FDB_ENDPOINT": (facts.fdb_endpoint or (cluster.fdb and cluster.fdb.address) or "").strip()}

    fe_conf = conf if group.role is Role.FE else None if group.fe_address else facts.fe_conf
    port = _port(fe_conf, Role.FE, "query_port")
    address = _service_host(cluster, Role.FE)
    if group.fe_address:
        address, port = ",".join(group.fe_address.hosts), group.fe_address.query_port or port
    values = {"ENV_FE_ADDR": address, FE_PORT: str(port)}

    if cluster.decoupled:
        values["STATEFULSET_NAME"] = group.statefulset
    if group.role is Role.FE:
        values["ELECT_NUMBER"] = str(group.followers)
        if cluster.decoupled:
            meta_service_port = _port(facts.meta_service_conf, Role.META_SERVICE, "brpc_listen_port")
            values[META_SERVICE_ENDPOINT] = f"{_service_host(cluster, Role.META_SERVICE)}:{meta_service_port}"
            values["CLUSTER_ID"] = str(instance_id(cluster.key))
    elif group.role is Role.CN:
        values["COMPONENT_TYPE"] = "COMPUTE"
    elif group.role is Role.COMPUTE:
        values["COMPUTE_GROUP_NAME"] = facts.compute_group_name or group.compute_group_name or ""
        values["HOST_TYPE"] = "FQDN"
    return values


def _service_host(cluster: Cluster, role: Role) -> str:
    service = groups.identity(cluster.key, role).service
    return f"{service}.{cluster.key.namespace}" if cluster.decoupled else service


def _port(conf: Conf | None, role: Role, key: str) -> int:
    return conf.port(key) if conf else LAYOUTS[role].ports[key]


def _backend_options(spec: component.Component) -> dict[str, str]:
    values: dict[str, str] = {}
    if isinstance(spec, component.Backends):
        if spec.skip_default_system_init:
            values["SKIP_CHECK_ULIMIT"] = "true"
        if spec.auto_resolve_limit_cpu:
            # This becomes num_cores, a whole number. At 0 Doris counts the cores itself.
            values["BE_CPU_LIMIT"] = str(math.ceil(quantity.parse(spec.limits.get("cpu", 0))))
    if isinstance(spec, component.WorkloadGroups) and spec.enable_workload_group:
        values["ENABLE_WORKLOAD_GROUP"] = "true"
    return values
