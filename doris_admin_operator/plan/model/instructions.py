"""The entries of the annotations by which a person asks for a replacement or an override."""

from doris_admin_operator.api import names
from doris_admin_operator.api.cluster import groups


def entries(cluster: groups.Cluster, annotation: str) -> list[str]:
    """The comma-separated entries of an annotation."""
    return [entry.strip() for entry in cluster.annotations.get(annotation, "").split(",") if entry.strip()]


def subject(entry: str) -> str:
    """What an entry asks for. What follows `@` in it only makes it new."""
    return "".join(entry.partition("@")[0].split())


def pod(replacement: str) -> str:
    """The pod that an entry of the replace annotation names."""
    return subject(replacement).removesuffix(names.DRAIN_FIRST)


def drains_first(replacement: str) -> bool:
    """Whether an entry of the replace annotation asks that the data is safe elsewhere before the volumes go."""
    return subject(replacement).endswith(names.DRAIN_FIRST)
