"""The Apache Doris operator's StatefulSets and Services for the shapes of cluster that `apache_recordings` lacks.

They use nothing of ours, and `render/test_apache_compatibility.py` holds them to the recorded ones.

    cluster = create(doris_cluster("shop", "team"))     # the stored resource has the uid that owner references need
    for body in objects(cluster):
        create(body, field_manager=FIELD_MANAGER)       # a plain create, not an apply

`objects` follows a manifest's names, replicas, images, electionNumber, authSecret, one ConfigMap with default ports
and paths, restart annotations, and volumes of the shape that the two manifest builders write.
"""

import hashlib
import json
import zlib

FIELD_MANAGER = "dorisoperator"
HASH = "app.doris.components/hash"
DISAGGREGATED_HASH = "doris.disaggregated.cluster/hash"
RESTARTED_AT = "2024-03-01T08:00:00Z"

ROOT = "/opt/apache-doris"
FE_PORTS = {"http-port": 8030, "rpc-port": 9020, "query-port": 9030, "edit-log-port": 9010}
BE_PORTS = {"be-port": 9060, "webserver-port": 8040, "heartbeat-port": 9050, "brpc-port": 8060}
BROKER_PORTS = {"broker-ipc-port": 8000}


def doris_cluster(name="shop", namespace="default", *, volumes=True, fe=3, be=3, cn=0, broker=0, version="2.1.8"):
    """A manifest whose backends were restarted by annotation long ago. A count of 0 leaves the component out."""
    components = [("feSpec", "fe", fe), ("beSpec", "be", be), ("cnSpec", "be", cn), ("brokerSpec", "broker", broker)]
    spec = {
        field: {"replicas": replicas, "image": f"apache/doris:{image}-{version}"}
        for field, image, replicas in components
        if replicas
    }
    for field, volume, path in [("feSpec", "meta", "fe/doris-meta"), ("beSpec", "data", "be/storage")]:
        if volumes and field in spec:
            spec[field]["persistentVolumes"] = [
                {"name": volume, "mountPath": f"{ROOT}/{path}", "persistentVolumeClaimSpec": _claim_spec()}
            ]
    metadata = {"name": name, "namespace": namespace, "annotations": {"apache.doris.be/restartedAt": RESTARTED_AT}}
    return {"apiVersion": "doris.selectdb.com/v1", "kind": "DorisCluster", "metadata": metadata, "spec": spec}


def disaggregated_cluster(name="lake", namespace="default", *, volumes=True, ms=2, fe=2, groups=None, version="3.0.3"):
    """A manifest. `groups` maps each compute group's uniqueId to its replicas."""

    def component(image, replicas):
        claims = {"persistentVolume": {"persistentVolumeClaimSpec": _claim_spec()}} if volumes else {}
        return {"image": f"apache/doris:{image}-{version}", "replicas": replicas, **claims}

    spec = {
        "metaService": {**component("ms", ms), "fdb": {"address": "doris:doris@127.0.0.1:4500"}},
        "feSpec": component("fe", fe),
        "computeGroups": [
            {"uniqueId": id_, **component("be", count)} for id_, count in (groups or {"cg_1": 3}).items()
        ],
    }
    return {
        "apiVersion": "disaggregated.cluster.doris.com/v1",
        "kind": "DorisDisaggregatedCluster",
        "metadata": {"name": name, "namespace": namespace},
        "spec": spec,
    }


def objects(cluster):
    """Each component's Services and then its StatefulSet, in the order in which the components start."""
    spec = cluster["spec"]
    if cluster["kind"] == "DorisCluster":
        parts = [_integrated(cluster, name) for name in ("fe", "be", "cn", "broker") if f"{name}Spec" in spec]
    else:
        parts = [_meta_service(cluster), _decoupled_fe(cluster), *(_group(cluster, g) for g in spec["computeGroups"])]
    return json.loads(json.dumps([body for part in parts for body in part]))


def cluster_id(namespace, name):
    return str(10**9 + int(hashlib.sha256(f"{namespace}-{name}".encode()).hexdigest(), 16) % 10**9)


def _integrated(cluster, component):
    name, spec = cluster["metadata"]["name"], cluster["spec"][f"{component}Spec"]
    statefulset = f"{name}-{component}"
    script = "be" if component == "cn" else component
    ports = {"fe": FE_PORTS, "be": BE_PORTS, "broker": BROKER_PORTS}[script]
    live_port = {"fe": "query-port", "be": "heartbeat-port", "broker": "broker-ipc-port"}[script]
    labels = {"app.doris.ownerreference/name": name, "app.kubernetes.io/component": component}
    selector = {**labels, "app.doris.ownerreference/name": statefulset}

    env = {"USER": "root", "DORIS_ROOT": ROOT, "ENV_FE_ADDR": f"{name}-fe-service", "FE_QUERY_PORT": "9030"}
    env |= {"fe": {"ELECT_NUMBER": str(spec.get("electionNumber", 3))}, "cn": {"COMPONENT_TYPE": "COMPUTE"}}.get(
        component, {}
    )
    if component == "broker":
        live = ready = {"exec": {"command": [f"{ROOT}/broker_is_alive.sh", "8000"]}}
    else:
        live = {"tcpSocket": {"port": ports[live_port]}}
        check = (
            'host=$(hostname -f); (getent hosts "$host" >/dev/null 2>&1 || nslookup "$host" >/dev/null 2>&1) && '
            f"curl --fail --silent --output /dev/null http://$host:{8030 if script == 'fe' else 8040}/api/health"
        )
        ready = {"exec": {"command": ["bash", "-c", check]}}
    container = _container(component, spec, script, {} if component == "cn" else ports, env, live, ready)
    container["imagePullPolicy"] = "IfNotPresent"

    claims = {volume["name"]: volume["mountPath"] for volume in spec.get("persistentVolumes", [])}
    scratch = {"fe": {"fe-meta": f"{ROOT}/fe/doris-meta"}, "be": {"be-storage": f"{ROOT}/be/storage"}}.get(script, {})
    pod = _pod(container, claims, {} if claims else scratch, ("app.kubernetes.io/component", component))
    _mount_config(pod, spec.get("configMapInfo", {}).get("configMapName"))
    _mount_credentials(pod, cluster)
    if script == "be":
        pod["initContainers"] = [_default_init(spec["image"] if component == "be" else "selectdb/alpine:latest")]
    if script != "broker":
        pod["terminationGracePeriodSeconds"] = 330 if script == "fe" else 200

    restart = f"apache.doris.{component}/restartedAt"
    restarts = {key: value for key, value in cluster["metadata"].get("annotations", {}).items() if key == restart}
    template = {"name": statefulset, "labels": {**selector, "app.doris.cluster": name}, "annotations": restarts}
    headless = f"{statefulset}-internal"
    access = _service(
        cluster, f"{statefulset}-service", {**labels, "app.doris.service/role": "access"}, selector, ports
    )
    return [
        _headless(cluster, headless, labels, selector, {live_port: ports[live_port]}),
        *([] if component == "broker" else [access]),
        _statefulset(cluster, statefulset, spec, labels, selector, headless, template, pod, claims),
    ]


def _meta_service(cluster):
    name, spec = f"{cluster['metadata']['name']}-ms", cluster["spec"]["metaService"]
    labels, selector = _decoupled_labels(cluster, "ms")
    # Its container really does declare the broker's port, and its Service is not headless.
    env = {"FDB_ENDPOINT": spec["fdb"]["address"]}
    pod, claims = _decoupled_pod(cluster, spec, "metaservice", "ms", BROKER_PORTS, env, {"ms-log": f"{ROOT}/ms/log"})
    del pod["containers"][0]["args"]
    service = _service(cluster, name, labels, selector, {"brpc-port": 5000})
    del service["spec"]["sessionAffinity"]
    template = {"name": "ms", "labels": selector}
    return [service, _statefulset(cluster, name, spec, labels, selector, name, template, pod, claims)]


def _decoupled_fe(cluster):
    owner, namespace, spec = cluster["metadata"]["name"], cluster["metadata"]["namespace"], cluster["spec"]["feSpec"]
    name = f"{owner}-fe"
    labels, selector = _decoupled_labels(cluster, "fe")
    env = {
        "MS_ENDPOINT": f"{owner}-ms.{namespace}:5000",
        "CLUSTER_ID": cluster_id(namespace, owner),
        "STATEFULSET_NAME": name,
        "ENV_FE_ADDR": f"{name}.{namespace}",
        "ELECT_NUMBER": str(spec.get("electionNumber", 1)),
    }
    paths = {"fe-log": f"{ROOT}/fe/log", "fe-meta": f"{ROOT}/fe/doris-meta"}
    pod, claims = _decoupled_pod(cluster, spec, "fe", "fe", FE_PORTS, env, paths)
    # It writes these two variables twice, which a plain update allows and a server-side apply does not.
    pod["containers"][0]["env"] += _env({"DNS_READY_TIMEOUT": "120", "DNS_READY_INTERVAL": "2"})
    pod["terminationGracePeriodSeconds"] = 330
    _mount_credentials(pod, cluster)
    template = {"name": "fe", "labels": selector}
    return [
        _headless(cluster, f"{name}-internal", labels, selector, {"query-port": 9030}),
        _service(cluster, name, labels, selector, FE_PORTS),
        _statefulset(cluster, name, spec, labels, selector, f"{name}-internal", template, pod, claims),
    ]


def _group(cluster, spec):
    owner, namespace, unique_id = cluster["metadata"]["name"], cluster["metadata"]["namespace"], spec["uniqueId"]
    name = f"{owner}-{unique_id}".replace("_", "-")
    identity = {"app.doris.disaggregated.cluster": owner, "app.doris.disaggregated.cg-uniqueid": unique_id}
    labels = {**identity, "app.doris.disaggregated.ownerreference/name": owner}
    selector = {**identity, "app.doris.disaggregated.type": "compute"}
    env = {
        "STATEFULSET_NAME": name,
        "COMPUTE_GROUP_NAME": unique_id.replace("-", "_"),
        "HOST_TYPE": "FQDN",
        "ENV_FE_ADDR": f"{owner}-fe.{namespace}",
        "FE_QUERY_PORT": "9030",
    }
    paths = {"be-log": f"{ROOT}/be/log", "be-storage0": f"{ROOT}/be/file_cache"}
    pod, claims = _decoupled_pod(cluster, spec, "compute", "be", BE_PORTS, env, paths)
    _mount(pod, "doris-graceful-runtime", "/var/run/doris-operator", {"emptyDir": {}})
    _mount_credentials(pod, cluster)
    pod["affinity"] = _spread("app.doris.disaggregated.cg-uniqueid", unique_id)
    pod["initContainers"] = [_default_init(spec["image"])]
    pod["terminationGracePeriodSeconds"] = 200
    return [
        _headless(cluster, name, labels, selector, {"heartbeat-port": 9050}),
        _service(cluster, f"{name}-external", labels, selector, BE_PORTS),
        _statefulset(cluster, name, spec, labels, selector, name, {"name": "be", "labels": selector}, pod, claims),
    ]


def _decoupled_labels(cluster, type_):
    name = cluster["metadata"]["name"]
    labels = {"app.doris.disaggregated.cluster": name, "app.doris.disaggregated.type": type_}
    return labels, {**labels, "app.doris.disaggregated.ownerreference/name": name}


def _decoupled_pod(cluster, spec, container_name, script, ports, env, paths):
    probe = f"{ROOT}/{script}_disaggregated_probe.sh"
    live, ready = {"exec": {"command": [probe, "alive"]}}, {"exec": {"command": [probe, "ready"]}}
    container = _container(container_name, spec, f"{script}_disaggregated", ports, env, live, ready)
    claims, scratch = (paths, {}) if "persistentVolume" in spec else ({}, paths)
    pod = _pod(container, claims, scratch, ("app.doris.disaggregated.cluster", cluster["metadata"]["name"]))
    for config_map in spec.get("configMaps", []):
        _mount_config(pod, config_map["name"])
    return pod, claims


def _container(name, spec, script, ports, env, live, ready):
    fields = {
        "POD_NAME": "metadata.name",
        "POD_IP": "status.podIP",
        "HOST_IP": "status.hostIP",
        "POD_NAMESPACE": "metadata.namespace",
    }
    common = {"CONFIGMAP_MOUNT_PATH": "/etc/doris", "DNS_READY_TIMEOUT": "120", "DNS_READY_INTERVAL": "2"}
    from_pod = [{"name": key, "valueFrom": {"fieldRef": {"fieldPath": path}}} for key, path in fields.items()]
    every_five_seconds = {"periodSeconds": 5, "failureThreshold": 3}
    return {
        "name": name,
        "image": spec["image"],
        "command": [f"{ROOT}/{script}_entrypoint.sh"],
        "args": ["$(ENV_FE_ADDR)"],
        "ports": [{"name": key, "containerPort": port, "protocol": "TCP"} for key, port in ports.items()],
        "env": from_pod + _env(common | env),
        "volumeMounts": [],
        "startupProbe": {**live, "periodSeconds": 5, "failureThreshold": 72},
        "livenessProbe": {**live, **every_five_seconds, "initialDelaySeconds": 80, "timeoutSeconds": 180},
        "readinessProbe": {**ready, **every_five_seconds},
        "lifecycle": {"preStop": {"exec": {"command": [f"{ROOT}/{script}_prestop.sh"]}}},
    }


def _env(values):
    return [{"name": name, "value": value} for name, value in values.items()]


def _default_init(image):
    return {
        "name": "default-init",
        "image": image,
        "imagePullPolicy": "IfNotPresent",
        "command": ["/bin/sh"],
        "args": ["-c", "sysctl -w vm.max_map_count=2000000 && swapoff -a"],
        "securityContext": {"privileged": True},
    }


def _pod(container, claims, scratch, spread_by):
    pod = {"containers": [container], "volumes": [], "affinity": _spread(*spread_by)}
    items = [{"path": name, "fieldRef": {"fieldPath": f"metadata.{name}"}} for name in ("labels", "annotations")]
    _mount(pod, "podinfo", "/etc/podinfo", {"downwardAPI": {"items": items}})
    for name, path in claims.items():
        _mount(pod, name, path, {"persistentVolumeClaim": {"claimName": name}})
    for name, path in scratch.items():
        _mount(pod, name, path, {"emptyDir": {}})
    return pod


def _spread(label, value):
    expression = {"key": label, "operator": "In", "values": [value]}
    term = {"labelSelector": {"matchExpressions": [expression]}, "topologyKey": "kubernetes.io/hostname"}
    preferred = [{"weight": 20, "podAffinityTerm": term}]
    return {"podAntiAffinity": {"preferredDuringSchedulingIgnoredDuringExecution": preferred}}


def _mount(pod, name, path, source):
    pod["volumes"].append({"name": name, **source})
    pod["containers"][0]["volumeMounts"].append({"name": name, "mountPath": path})


def _mount_config(pod, name):
    if name:
        _mount(pod, name, "/etc/doris", {"configMap": {"name": name}})


def _mount_credentials(pod, cluster):
    if secret := cluster["spec"].get("authSecret"):
        _mount(pod, "basic-auth", "/etc/basic_auth", {"secret": {"secretName": secret}})


def _claim_spec():
    return {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "100Gi"}}}


def _statefulset(cluster, name, component, labels, selector, service, template, pod, claims):
    entries = component.get("persistentVolumes") or [component.get("persistentVolume")] * len(claims)
    spec = {
        "replicas": component["replicas"],
        "selector": {"matchLabels": selector},
        "serviceName": service,
        "podManagementPolicy": "Parallel",
        "revisionHistoryLimit": 5,
        "updateStrategy": {"type": "RollingUpdate", "rollingUpdate": {"partition": 0}},
        "template": {"metadata": template, "spec": pod},
    }
    if claims:
        spec["volumeClaimTemplates"] = [
            {"metadata": {"name": claim}, "spec": entry["persistentVolumeClaimSpec"]}
            for claim, entry in zip(claims, entries, strict=True)
        ]
    return _object(cluster, "apps/v1", "StatefulSet", name, labels, spec)


def _service(cluster, name, labels, selector, ports):
    spec = {"type": "ClusterIP", "sessionAffinity": "ClientIP", "selector": selector, "ports": _service_ports(ports)}
    return _object(cluster, "v1", "Service", name, labels, spec)


def _headless(cluster, name, labels, selector, ports):
    spec = {"clusterIP": "None", "publishNotReadyAddresses": True, "selector": selector, "ports": _service_ports(ports)}
    return _object(cluster, "v1", "Service", name, {**labels, "app.doris.service/role": "internal"}, spec)


def _service_ports(ports):
    return [{"name": name, "port": port, "targetPort": port} for name, port in ports.items()]


def _object(cluster, api_version, kind, name, labels, spec):
    # The real hash is of a Go value. This one only looks like it.
    hash_key = HASH if cluster["kind"] == "DorisCluster" else DISAGGREGATED_HASH
    owner = {key: cluster[key] for key in ("apiVersion", "kind")}
    metadata = {
        "name": name,
        "namespace": cluster["metadata"]["namespace"],
        "labels": labels,
        "annotations": {hash_key: str(zlib.crc32(json.dumps([name, spec]).encode()))},
        "ownerReferences": [{**owner, "name": cluster["metadata"]["name"], "uid": cluster["metadata"]["uid"]}],
    }
    return {"apiVersion": api_version, "kind": kind, "metadata": metadata, "spec": spec}
