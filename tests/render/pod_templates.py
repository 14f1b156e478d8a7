"""Pod templates that users would write."""

SHIPPER = {
    "name": "shipper",
    "image": "fluent/fluent-bit:3.2",
    "env": [{"name": "LEVEL", "value": "info"}, {"name": "TAG", "value": "${HOSTNAME}"}],
    "ports": [{"name": "metrics", "containerPort": 2020}],
    "resources": {"requests": {"cpu": 0.1, "memory": "1024Mi"}, "limits": {"cpu": 1}},
    "volumeMounts": [{"name": "audit", "mountPath": "/audit", "readOnly": True}],
    "readinessProbe": {"httpGet": {"port": "metrics"}},
}
PROXY = {"name": "proxy", "image": "envoyproxy/envoy:v1.33.0", "restartPolicy": "Always"}
CRASHING = {"name": "shipper", "image": "busybox", "command": ["sh", "-c", "exit 3"]}


def full(container):
    """A template with something of each sort, for a group whose Doris container has this name."""
    doris = {
        "name": container,
        "env": [{"name": "DNS_READY_TIMEOUT", "value": "300"}, {"name": "AGENT", "value": "$(HOST_IP):8126"}],
        "ports": [{"name": "jmx", "containerPort": 9404}],
        "volumeMounts": [{"name": "audit", "mountPath": "/audit"}, {"name": "vault", "mountPath": "/vault"}],
    }
    vault = {"driver": "secrets-store.csi.k8s.io", "readOnly": True, "volumeAttributes": {"class": "a", "limits": ""}}
    return {
        "metadata": {"labels": {"team": "data"}, "annotations": {"example.com/scrape": ""}},
        "spec": {
            "priorityClassName": "system-cluster-critical",
            "terminationGracePeriodSeconds": 900,
            "hostNetwork": False,
            "nodeSelector": {"disk": "nvme"},
            "tolerations": [{"key": "doris", "operator": "Exists"}],
            "dnsConfig": {"options": [{"name": "ndots", "value": "2"}]},
            "initContainers": [PROXY, {"name": "fetch", "image": "busybox", "args": ["true", ""]}],
            "containers": [SHIPPER, doris],
            "volumes": [{"name": "audit", "emptyDir": {"sizeLimit": "2048Mi"}}, {"name": "vault", "csi": vault}],
        },
    }


def spec(**fields):
    return {"podTemplate": {"spec": fields}}


def doris(**fields):
    return spec(containers=[{"name": "be", **fields}])


def mounting(path, name="mine"):
    mounts = [{"name": name, "mountPath": path}]
    return spec(containers=[{"name": "be", "volumeMounts": mounts}], volumes=[{"name": name, "emptyDir": {}}])
