"""Which Secret holds the password of each of Doris's built-in accounts, and whether the operator closes them.

The Secrets have no owner, so they last as long as the volumes do. They are created, and never written again.
"""

import re
from collections.abc import Iterator

from doris_admin_operator.api import kinds, names
from doris_admin_operator.api.cluster import groups
from doris_admin_operator.plan.facts import ownership, secret_values
from doris_admin_operator.plan.model import snapshot
from doris_admin_operator.plan.model.memory_view import MemoryView

ROOT, ADMIN = ACCOUNTS = ("root", "admin")
_FE_SERVICE = re.compile(
    r"(?:[^.]+-fe-\d+\.)?(?P<cluster>[^.]+)-fe(?:-service|-internal)?(?:\.(?P<namespace>[^.]+)(?:\.svc(?:\..*)?)?)?"
)


def possible_names(key: kinds.ClusterKey, account: str) -> tuple[str, str]:
    """The usual name, and the one that serves when somebody else has that."""
    return f"{key.name}-{account}", key.companion(account)


def to_read(cluster: groups.Cluster) -> list[str]:
    """The names of all the Secrets that may hold a password of this Doris."""
    if cluster.external_fe is None:
        return [name for account in ACCOUNTS for name in possible_names(cluster.key, account)]
    return [] if names_a_login(cluster) else list(dict.fromkeys(name for _, name in _of_host(cluster)))


def find(cluster: groups.Cluster, objects: snapshot.Objects, name: str | None) -> kinds.Object | None:
    """The Secret of that name in the cluster's namespace, if it was read and exists."""
    return objects.referenced.get((kinds.SECRET, cluster.key.namespace, name or ""))


def names_a_login(cluster: groups.Cluster) -> bool:
    """Whether the spec names the operator's login, in `authSecret` or `adminUser`."""
    return bool(cluster.auth_secret or cluster.admin_user)


def nothing_exists(objects: snapshot.Objects) -> bool:
    """Whether the cluster has no StatefulSet, pod or claim."""
    return not (objects.statefulsets or objects.pods or objects.claims)


def is_new(cluster: groups.Cluster, objects: snapshot.Objects, remembered: MemoryView) -> bool:
    """Whether this resource is about to found a Doris."""
    return cluster.external_fe is None and remembered.cluster_id is None and nothing_exists(objects)


def closes_accounts(cluster: groups.Cluster, objects: snapshot.Objects, remembered: MemoryView) -> bool:
    """Whether the operator gives a password to an account that has none. Only the resource with the FEs does."""
    if cluster.external_fe is not None:
        return False
    if cluster.spec.generate_passwords is not None:
        return cluster.spec.generate_passwords
    return remembered.closed_by_default or is_new(cluster, objects, remembered)


def chosen(cluster: groups.Cluster, objects: snapshot.Objects, remembered: MemoryView, account: str) -> str | None:
    """The name of the account's Secret, if it has one. That Secret may have been deleted since."""
    known = remembered.password_secrets.get(account)
    if cluster.external_fe is not None:
        if account != ROOT or names_a_login(cluster):
            return None
        usable = (name for key, name in _of_host(cluster) if name == known or is_of(key, find(cluster, objects, name)))
        return next(usable, None)
    if known:
        return known
    closes = closes_accounts(cluster, objects, remembered)
    for name in reversed(possible_names(cluster.key, account)):
        secret = find(cluster, objects, name)
        if is_of(cluster.key, secret) and (closes or _outlived_the_memory(cluster, objects, remembered, name)):
            return name
        if closes and secret and _was_prepared_for(account, secret) and name != cluster.auth_secret:
            return name
    return None


def for_pods(cluster: groups.Cluster, objects: snapshot.Objects, remembered: MemoryView) -> str | None:
    """The Secret that stands in for `authSecret`."""
    return None if names_a_login(cluster) else chosen(cluster, objects, remembered, ROOT)


def is_of(key: kinds.ClusterKey, secret: kinds.Object | None) -> bool:
    """Whether a Secret exists, and the operator made it for this cluster."""
    return secret is not None and ownership.is_ours(key, secret)


def is_mounted(name: str, pod_spec: kinds.Object) -> bool:
    """Whether a pod has a volume for the Secret of that name."""
    return any((volume.get("secret") or {}).get("secretName") == name for volume in pod_spec.get("volumes") or ())


def _outlived_the_memory(cluster: groups.Cluster, objects: snapshot.Objects, remembered: MemoryView, name: str) -> bool:
    """Whether a Secret of ours is this cluster's, and not left by an earlier one of its name."""
    if remembered.cluster_id is not None or nothing_exists(objects):
        return False
    templates = [body["spec"]["template"]["spec"] for body in objects.statefulsets]
    return not templates or names_a_login(cluster) or any(is_mounted(name, template) for template in templates)


def _was_prepared_for(account: str, secret: kinds.Object) -> bool:
    """Whether a person's own Secret says that it is for this account."""
    is_for_it = secret_values.raw(secret, "username") == account.encode()
    return is_for_it and names.CLUSTER_LABEL not in (secret["metadata"].get("labels") or {})


def _of_host(cluster: groups.Cluster) -> Iterator[tuple[kinds.ClusterKey, str]]:
    """Root's possible Secrets, if `feAddress` names nothing but the FEs of one cluster in this namespace."""
    namespace, hosts = cluster.key.namespace, cluster.external_fe.hosts if cluster.external_fe else ()
    matches = [_FE_SERVICE.fullmatch(host) for host in hosts]
    owners = {match["cluster"] if match and match["namespace"] in (None, namespace) else None for match in matches}
    if len(owners) == 1 and (owner := owners.pop()):
        for kind in kinds.CLUSTERS:
            key = kinds.ClusterKey(kind, namespace, owner)
            yield from ((key, name) for name in reversed(possible_names(key, ROOT)))
