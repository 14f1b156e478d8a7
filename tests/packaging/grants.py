"""What the registry says that the operator must be granted."""

from doris_admin_operator.api import registry

NEEDED = {
    (entry.kind.group, entry.kind.plural + part): set(verbs)
    for entry in registry.RESOURCES
    for part, verbs in {
        "": entry.verbs.resource,
        "/status": entry.verbs.status,
        "/finalizers": entry.verbs.finalizers,
    }.items()
    if verbs
}
"""The verbs on our own kinds, by group and resource."""
