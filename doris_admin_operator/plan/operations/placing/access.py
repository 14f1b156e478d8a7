"""Keeping every user able to read while tables change their tags.

A user with tags reads only from those. One without reads only from `default`, unless its FE forces an allocation. From
Doris 4.0 on, a query also fails unless its workload group exists on every tag that its user may read from, and
so if its user has a tag that has no backend.
"""

from collections.abc import Iterator, Mapping, Sequence, Set

from doris_admin_operator.doris import members, statements, user_access
from doris_admin_operator.doris.replication import Allocation, Demand
from doris_admin_operator.plan.facts import replica_placement
from doris_admin_operator.plan.model import snapshot, steps, wording
from doris_admin_operator.plan.model.draft import Draft
from doris_admin_operator.plan.model.reasons import Reason
from doris_admin_operator.plan.model.view import View
from doris_admin_operator.plan.operations.placing import old_sessions, record

_USERS_AT_ONCE = 20


def keep(draft: Draft, target: Allocation, demands: Sequence[Demand], *, tags_everyone: bool) -> bool:
    """Give the users what they need to read as `target` says. Returns whether they have it already.

    With `tags_everyone`, some FE does not force the allocation, so a user without tags needs them too.
    """
    behind = {demand.allocation for demand in demands} - {target}
    if not _copy_workload_groups(draft, target, behind):
        return False
    if not behind and not tags_everyone:
        return True
    users = draft.read(replica_placement.USER_TAGS)
    if isinstance(users, snapshot.Unreadable):
        record.wait_for_reading(draft, "the users' tags", users)
        return False
    wider = {user: tags | (_needed(tags, target, behind) & _listed_tags(draft)) for user, tags in users.items() if tags}
    if tags_everyone and target.locations != {members.DEFAULT_LOCATION}:
        wider |= dict.fromkeys(_untagged(users), _every_tag(draft))
    lacking = {user: tags for user, tags in wider.items() if tags != users[user]}
    old_sessions.expect_of_users(draft, _set_tags(draft, lacking))
    return not lacking


def outlast_forcing(draft: Draft) -> bool:
    """Give the users without tags all of them, before the FEs stop forcing. Returns whether they have them already."""
    if unlisted := replica_placement.wanted_tags(draft) - _listed_tags(draft):
        # A user who had a tag with no backend could run no query.
        record.wait(draft, f"it ends once the tag {min(unlisted)} has a backend")
        return False
    tags = _every_tag(draft)
    if tags == {members.DEFAULT_LOCATION}:
        return True
    users = draft.read(replica_placement.USER_TAGS)
    if isinstance(users, snapshot.Unreadable):
        record.wait_for_reading(draft, "the users' tags", users)
        return False
    return not _set_tags(draft, dict.fromkeys(_untagged(users), tags))


def give_up(draft: Draft, vanishing: Set[str]) -> bool:
    """Take these tags, which hold no table, from the users who have others. Returns whether none has them."""
    users = draft.read(replica_placement.USER_TAGS)
    if isinstance(users, snapshot.Unreadable):
        if users.missing_privilege and not draft.cluster.placement:
            # A user that may not see others must still be able to remove a pool.
            return True
        record.wait_for_reading(draft, "the users' tags", users)
        return False
    narrower = {user: tags - vanishing for user, tags in users.items() if tags & vanishing and tags - vanishing}
    changed = _set_tags(draft, narrower)
    if replica_placement.has_workload_groups_by_tag(draft):
        old_sessions.expect_of_users(draft, changed)
    return not narrower


def _needed(tags: Set[str], target: Allocation, behind: Set[Allocation]) -> frozenset[str]:
    """The tags on which the tables that a user reads now may be, while they move and afterwards."""
    read_now = [allocation for allocation in behind if not allocation.locations.isdisjoint(tags)]
    if all(allocation.locations & tags <= target.locations for allocation in read_now):
        # Each of its tags keeps a share, so a tenant stays on its own backends.
        return frozenset()
    # A table that loses replicas loses them first, on any of its tags.
    return target.locations.union(*(each.locations for each in read_now if each.total > target.total))


def _untagged(users: Mapping[str, frozenset[str]]) -> Iterator[str]:
    return (user for user, tags in users.items() if not tags and user.lower() not in user_access.READ_ALL_TAGS)


def _listed_tags(view: View) -> frozenset[str]:
    return frozenset(backend.location for backend in (view.doris.backends if view.doris else ()))


def _every_tag(view: View) -> frozenset[str]:
    return _listed_tags(view) - set(view.memory.placement.retired if view.memory.placement else ())


def _set_tags(draft: Draft, lacking: Mapping[str, frozenset[str]]) -> list[str]:
    """Plan the statements for the first few of these users, and return those."""
    first = list(lacking)[:_USERS_AT_ONCE]
    for user in first:
        message = f"Letting the user {user} read from the tags {', '.join(sorted(lacking[user]))}."
        _send(draft, message, statements.set_user_tags(user, lacking[user]), user)
    if first:
        record.wait(draft, f"{wording.count(len(lacking), 'user')} must first get other location tags")
    return first


def _copy_workload_groups(draft: Draft, target: Allocation, behind: Set[Allocation]) -> bool:
    """Copy the workload groups to the tags that lack them. Returns whether none does."""
    groups = draft.read(replica_placement.WORKLOAD_GROUPS)
    if isinstance(groups, snapshot.Unreadable):
        record.wait_for_reading(draft, "the workload groups", groups)
        return False
    leaving = {location for allocation in behind for location in allocation.locations} - target.locations
    by_name: dict[str, dict[str, user_access.WorkloadGroup]] = {}
    for group in (group for group in groups if group.name != user_access.NORMAL_GROUP):
        by_name.setdefault(group.name, {})[group.location] = group
    is_whole = True
    for name, copies in by_name.items():
        in_use = (target.locations, *(allocation.locations for allocation in behind))
        serves_everyone = members.DEFAULT_LOCATION in copies or any(tags <= copies.keys() for tags in in_use)
        needed = _listed_tags(draft) if serves_everyone else target.locations if leaving & copies.keys() else set()
        model = copies.get(members.DEFAULT_LOCATION) or copies[min(copies)]
        for location in sorted(needed - copies.keys()):
            message = f"Copying the workload group {name} from the tag {model.location} to {location}."
            _send(draft, message, statements.copy_workload_group(model, location), f"{name} for {location}")
            is_whole = False
    return is_whole


def _send(draft: Draft, message: str, statement: statements.Statement, subject: str) -> None:
    lane = f"access of {subject}"
    draft.add(
        steps.RunSql(reason=Reason.KEEP_ACCESS, message=message, lane=lane, statement=statement, members=(subject,))
    )
