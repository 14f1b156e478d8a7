"""Which compute group of Doris a group of the spec is.

A user may rename a group in Doris, so it is known by its id, and its nodes join it by its current name.
"""

from doris_admin_operator.plan import memory, wording
from doris_admin_operator.plan.draft import Draft
from doris_admin_operator.plan.roster import Node, Roster

_FORMER_NAMES_KEPT = 5


def remember(draft: Draft, each: Roster) -> None:
    known = draft.memory.compute_groups.get(each.group.key)
    ours = {node.name: node.backend for node in each if node.backend and not joined_by_old_name(draft, node)}
    everyone = draft.doris.backends if draft.doris else ()
    candidates = (
        *(backend for backend in ours.values() if known and backend.compute_group_id == known.id),
        *sorted(ours.values(), key=lambda backend: backend.compute_group_name != each.group.compute_group_name),
        *(backend for backend in everyone if known and backend.compute_group_id == known.id),
    )
    if not candidates:
        return
    group_id, name = candidates[0].compute_group_id, candidates[0].compute_group_name
    if not group_id or not name:
        return
    earlier = [*known.former_names, known.name] if known and known.id == group_id else []
    former = [other for other in earlier if other != name][-_FORMER_NAMES_KEPT:]
    draft.memory.compute_groups[each.group.key] = memory.ComputeGroup(id=group_id, name=name, former_names=former)
    if elsewhere := [pod for pod, backend in ours.items() if backend.compute_group_id not in (None, group_id)]:
        message = f"Doris lists {wording.listing(elsewhere)} outside compute group {name}."
        draft.warn("SplitComputeGroup", f"{message} To bring a node back, decommission it and drop it in Doris.")


def joined_by_old_name(draft: Draft, node: Node) -> bool:
    """An entry script that has not heard of a rename founds a new group under the name that it knows."""
    group, backend = node.roster.group, node.backend
    known = draft.memory.compute_groups.get(group.key)
    if known is None or backend is None or backend.compute_group_id in (None, known.id):
        return False
    name = backend.compute_group_name
    return name != known.name and name in (group.compute_group_name, *known.former_names)


def current_name(draft: Draft, each: Roster) -> str | None:
    known = draft.memory.compute_groups.get(each.group.key)
    return known.name if known else each.group.compute_group_name
