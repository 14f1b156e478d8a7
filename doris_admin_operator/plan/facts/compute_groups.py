"""Which compute group of Doris a group of the spec is.

A user may rename a group in Doris, so it is known by its id, and its nodes join it by its current name.
"""

from collections.abc import Sequence

from doris_admin_operator.plan.model.roster import Node, Roster
from doris_admin_operator.plan.model.view import View


def joined_by_old_name(view: View, node: Node) -> bool:
    """Whether a node has joined another compute group, under a name that ours no longer has.

    An entry script that has not heard of a rename founds a new group under the name that it knows.
    """
    group, backend = node.roster.group, node.backend
    known = view.memory.compute_groups.get(node.group_key)
    if known is None or backend is None or backend.compute_group_id in (None, known.id):
        return False
    name = backend.compute_group_name
    return name != known.name and name in (group.compute_group_name, *known.former_names)


def current_name(view: View, roster: Roster) -> str | None:
    """The compute group's name in Doris, or the spec's until Doris has listed it."""
    known = view.memory.compute_groups.get(roster.key)
    return known.name if known else roster.group.compute_group_name


def homeless(view: View, roster: Roster, going: Sequence[Node]) -> list[Node]:
    """The leaving nodes whose compute group in Doris keeps no live node.

    Some may have joined another than ours, by an old name.
    """
    known, leaving = view.memory.compute_groups.get(roster.key), {node.member for node in going}
    staying = (
        backend for backend in (view.doris.backends if view.doris else ()) if backend.alive and backend not in leaving
    )
    homes = {backend.compute_group_id for backend in staying if backend.compute_group_id}
    return [
        node
        for node in going
        if ((node.backend and node.backend.compute_group_id) or (known and known.id)) not in homes
    ]
