"""The init container that looks for unflushed loads on the volume of a backend that is to be replaced."""

import posixpath
from collections.abc import Sequence
from importlib import resources

from doris_admin_operator.api.cluster.conf import Conf
from doris_admin_operator.api.cluster.conf.syntax import storage_paths
from doris_admin_operator.api.kinds import Object
from doris_admin_operator.render import environment, storage

NAME = "check-wal"

_SCRIPT = resources.files(__package__).joinpath("wal_check.sh").read_text(encoding="utf-8")
_PODS_ARGUMENT = 4


def container(doris_container: Object, conf: Conf, pods: Sequence[str]) -> Object:
    shared = ("image", "imagePullPolicy", "resources", "securityContext", "volumeMounts", "env")
    words = map(environment.literal, [_SCRIPT, NAME, ",".join(pods), *_directories(conf)])
    return {"name": NAME, **{field: doris_container[field] for field in shared}, "command": ["bash", "-c", *words]}


def applies_to(pod_spec: Object, pod: str) -> bool:
    checks = (each for each in pod_spec.get("initContainers") or () if each["name"] == NAME)
    return any(pod in each["command"][_PODS_ARGUMENT].split(",") for each in checks)


def _directories(conf: Conf) -> list[str]:
    if conf.get("group_commit_wal_path"):
        return storage.write_ahead_paths(conf)
    roots = storage_paths(conf.get("storage_root_path") or "storage")
    return [storage.absolute(posixpath.join(conf.home, root, "wal")) for root in roots]
