"""Reads the backups, schedules and restores that name a cluster, and what those name."""

from doris_admin_operator.api import kinds, registry
from doris_admin_operator.plan.model import backup_resources
from doris_admin_operator.runtime.ports import Reader


def read(reader: Reader, key: kinds.ClusterKey, cache: Reader) -> backup_resources.Resources:
    """A cluster's backup resources. Runs that have not ended come from `reader`, and the rest from `cache`."""

    def of_cluster(kind: kinds.Kind) -> list[kinds.Object]:
        return [body for body in cache.select(kind, key.namespace, {}) if key in registry.owners(kind, body)]

    def runs(kind: kinds.Kind) -> list[kinds.Object]:
        latest = (
            body
            if reader is cache or backup_resources.has_ended(body)
            else reader.get(kind, key.namespace, backup_resources.name(body))
            for body in of_cluster(kind)
        )
        return [body for body in latest if body and key in registry.owners(kind, body)]

    def by_name(kind: kinds.Kind, names: set[str | None]) -> dict[str, kinds.Object]:
        return {name: body for name in sorted(filter(None, names)) if (body := cache.get(kind, key.namespace, name))}

    backups, restores, schedules = runs(kinds.BACKUP), runs(kinds.RESTORE), of_cluster(kinds.BACKUP_SCHEDULE)
    active = [body for body in (*backups, *restores) if not backup_resources.has_ended(body)]
    sources = by_name(kinds.BACKUP, {body["spec"].get("backup") for body in active})
    parts = (body.get(part) or {} for body in (*active, *schedules, *sources.values()) for part in ("spec", "status"))
    secrets = by_name(kinds.SECRET, {(part.get("repository") or {}).get("credentialsSecret") for part in parts})
    every_restore = cache.select(kinds.RESTORE, key.namespace, {})
    in_demand = frozenset(
        body["spec"].get("backup", "") for body in every_restore if not backup_resources.has_ended(body)
    )
    return backup_resources.Resources(backups, restores, schedules, sources, secrets, in_demand)
