"""The entries of the annotations by which a person asks for a replacement or an override."""

from doris_admin_operator.api.cluster import groups


def entries(cluster: groups.Cluster, annotation: str) -> list[str]:
    """The comma-separated entries of an annotation."""
    return [entry.strip() for entry in cluster.annotations.get(annotation, "").split(",") if entry.strip()]


def subject(entry: str) -> str:
    """What an entry asks for. What follows `@` in it only makes it new."""
    return "".join(entry.partition("@")[0].split())
