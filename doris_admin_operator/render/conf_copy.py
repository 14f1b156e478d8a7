"""The immutable copy of a component's main and custom .conf file, from which its pods start.

The kubelet updates a mounted ConfigMap in place, so any container that restarted would read the user's latest edit.
A copy is named after its content: a pod keeps the one that it was made with.
"""

import base64
import hashlib
import json
from collections.abc import Mapping

from doris_admin_operator.api import names
from doris_admin_operator.api.cluster import conf as config
from doris_admin_operator.api.cluster.conf import Conf
from doris_admin_operator.api.cluster.groups import Cluster, NodeGroup, Role
from doris_admin_operator.api.kinds import ClusterKey, Object
from doris_admin_operator.render import metadata

PATH = "/etc/doris-conf-copy"
LABEL = names.PREFIX + "conf-copy-of"


def selector(key: ClusterKey) -> dict[str, str]:
    return {LABEL: key.name, **names.owned_labels(key)}


def is_used(conf: Conf) -> bool:
    """Whether pods start from a copy. An FE known by IP cannot get a new pod, so its files must stay live."""
    return conf.own_files is not None and (conf.role is not Role.FE or conf.fqdn_mode)


def name(group: NodeGroup, conf: Conf) -> str:
    content = json.dumps(_content(conf.own_files or {}), sort_keys=True)
    return f"{group.statefulset}-conf-{hashlib.sha256(content.encode()).hexdigest()[:12]}"


def config_map(cluster: Cluster, group: NodeGroup, conf: Conf) -> Object:
    return {
        "apiVersion": "v1",
        "kind": "ConfigMap",
        "metadata": metadata.lasting_metadata(cluster, name(group, conf), selector(cluster.key)),
        "immutable": True,
        **_content(conf.own_files or {}),
    }


def files_in(copy: Object) -> dict[str, bytes]:
    keys = (*(copy.get("data") or ()), *(copy.get("binaryData") or ()))
    return {key: config.content_of(copy, key) or b"" for key in keys}


def named_by(pod_spec: Object) -> str | None:
    """The name of the copy that a pod or a template mounts."""
    mounts = (mount for container in pod_spec["containers"] for mount in container.get("volumeMounts") or ())
    mounted = next((mount["name"] for mount in mounts if mount["mountPath"] == PATH), None)
    volume: Object = next((each for each in pod_spec.get("volumes") or () if each["name"] == mounted), {})
    return (volume.get("configMap") or {}).get("name")


def _content(files: Mapping[str, bytes]) -> dict[str, dict[str, str]]:
    content: dict[str, dict[str, str]] = {}
    for key, value in files.items():
        try:
            text = value.decode()
        except UnicodeDecodeError:
            content.setdefault("binaryData", {})[key] = base64.b64encode(value).decode()
        else:
            content.setdefault("data", {})[key] = text
    return content
