"""The size of each StatefulSet: what is wanted, as far as it is safe now."""

from doris_admin_operator.api.cluster.groups import Role
from doris_admin_operator.plan import (
    actions,
    identity,
    inputs,
    objects,
    quorum,
    roll,
    settling,
    snapshot,
    staleness,
)
from doris_admin_operator.plan.draft import Check, Draft
from doris_admin_operator.plan.holds import Guard, Hold
from doris_admin_operator.plan.roster import Node, Roster


def resize(draft: Draft) -> None:
    for each in draft.rosters:
        if each.wanted < each.size:
            _shrink(draft, each)
        elif each.wanted > each.size and each.fingerprint and not each.stopped:
            _grow(draft, each)


def remember(draft: Draft) -> None:
    """A removed group is remembered until its Services are gone, since nothing else may be left to show it."""
    services = objects.by_name(draft.seen.objects.services)
    for each in draft.rosters:
        lingers = each.group.removed and not services.keys().isdisjoint(
            (each.group.service, each.group.headless_service)
        )
        if each.size or each.live or lingers:
            draft.memory.sizes[each.group.key] = each.size
        else:
            draft.memory.sizes.pop(each.group.key, None)


def wait_for_prerequisites(draft: Draft) -> None:
    """A group with no pods starts once the one that it registers with has a Ready pod. A repair does not wait."""
    for each in draft.rosters:
        is_repair = draft.memory.sizes.get(each.group.key, 0) > 0 and each.group.key not in draft.memory.asleep
        if each.live_replicas or is_repair or not (each.wanted or each.size) or each.group.fe_address:
            continue
        for needed in draft.rosters:
            if needed.role == inputs.prerequisite(each.role) and not any(node.pod_ready for node in needed):
                each.stopped = True
                cause = next((p.message for p in draft.problems if p.group in (needed.group.key, "")), None)
                why = cause or next((f"{node.state}." for node in needed), "it has none.")
                message = f"{each.group.field} waits for a Ready pod of {needed.group.field}: {why}"
                draft.working_on(
                    each.group.key, "WaitingFor" + ("FE" if needed.role == Role.FE else "MetaService"), message
                )


def member_is_identified(draft: Draft, node: Node) -> Hold | None:
    """Not being listed proves a drain only if the list is whole and we would recognise the member in it."""
    brokers = draft.doris.brokers if draft.doris else ()
    if node.role == Role.BROKER and isinstance(brokers, snapshot.Unreadable):
        message = f"{node.name} stays: Doris's brokers cannot be read: {brokers.message}."
        return Hold(Guard.MEMBER_IS_IDENTIFIED, node.name, message, waiting=brokers.missing_privilege is None)
    if node.namesake is None:
        return None
    message = (
        f"{node.name} stays: Doris lists {node.namesake.host}, which may be this pod under another DNS domain. "
        "Drop that entry if it is a leftover, or else start the operator with the right --cluster-domain."
    )
    return Hold(Guard.MEMBER_IS_IDENTIFIED, node.name, message)


SHRINK_GUARDS: tuple[Check, ...] = (identity.doris_is_known, member_is_identified)


def _shrink(draft: Draft, each: Roster) -> None:
    """From the top, past the pods that Doris no longer lists."""
    while each.size > each.wanted:
        node = each.node(each.size - 1)
        if node.member is not None and draft.doris is not None:
            return
        overrides = draft.clear(node, SHRINK_GUARDS)
        if overrides is None:
            return
        was_dropped = node.role == Role.META_SERVICE or node.name in draft.memory.frontends
        if not was_dropped and not overrides and settling.may_be_joining(draft, node):
            each.busy = True
            draft.working_on(node.lane, "Scaling", f"{node.name} may still be registering with Doris.")
            return
        each.overrides += overrides
        each.size -= 1


def _grow(draft: Draft, each: Roster) -> None:
    if each.role == Role.FE and draft.memory.may_be_founded:
        return
    is_founding = each.size == 0 or (each.role == Role.FE and draft.memory.cluster_id is None)
    if not is_founding and (ahead := roll.upgrade_comes_first(draft, each)):
        draft.working_on(each.group.key, "Scaling", f"{each.group.field} grows once {ahead} is upgraded.")
        return
    upgrading = bool(staleness.out_of_date(draft, each))
    while each.size < each.wanted:
        node = each.node(each.size)
        votes = each.role == Role.FE and node.ordinal < each.group.followers and not is_founding
        if each.role == Role.FE and not is_founding and not _frontend_may_start(draft, node, votes):
            return
        each.size += 1
        if upgrading or votes:
            actions.expect_back(draft, node)
        if votes:
            return


def _frontend_may_start(draft: Draft, node: Node, votes: bool) -> bool:
    if node.member is None and (node.pod or node.claims):
        # With its old metadata it would never be let in. `volumes` deletes those claims, or says why not.
        draft.working_on(node.lane, "Scaling", f"{node.name} starts once its earlier pod and volumes are gone.")
        return False
    if not votes:
        return True
    earlier = (other for other in node.roster.running if other.name in draft.memory.absences or other.pod is None)
    if joining := next(earlier, None):
        draft.working_on(node.lane, "Scaling", f"Followers join one at a time: {node.name} waits for {joining.name}.")
        return False
    overrides = draft.clear(node, (identity.doris_is_known, quorum.quorum_survives_joining))
    node.roster.overrides += overrides or ()
    return overrides is not None
