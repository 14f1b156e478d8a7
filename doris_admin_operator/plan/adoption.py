"""Taking over running objects, and keeping clear of another operator that still writes them."""

from collections.abc import Iterator

from doris_admin_operator.api import groups, kinds, names
from doris_admin_operator.plan import clock, memory
from doris_admin_operator.plan.draft import Draft, entries

_APACHE_MANAGER = "dorisoperator"
_APACHE_MARKS = {f"f:{names.APACHE_HASH}", f"f:{names.APACHE_DISAGGREGATED_HASH}"}


def take_baseline(draft: Draft) -> None:
    """With no memory, whatever already runs is taken to be as the user wants it."""
    if draft.seen.memory is None and any(each.live for each in draft.rosters):
        writes = list(_writes_by_operators(draft, {_APACHE_MANAGER}))
        frontends = draft.cluster.group(groups.Role.FE)
        draft.memory.adoption = memory.Adoption(
            managers=sorted({manager for manager, _ in writes}),
            last_write=max((time for _, time in writes), default=0),
            election_number=frontends.election_number if frontends else None,
        )
    adoption = draft.memory.adoption
    if adoption is None:
        return
    for each in draft.rosters:
        if each.fingerprint:
            adoption.baselines.setdefault(each.group.key, dict(each.fingerprint.annotations()))
        if each.role == groups.Role.FE and each.group.election_number != adoption.election_number:
            adoption.keeps_roles = False


def spend_old_requests(draft: Draft) -> None:
    """With no memory, a replacement or an override may have been used already, and must not destroy data twice."""
    if draft.seen.memory is not None or not any(node.claims or node.pod for node in draft.nodes()):
        return
    draft.memory.replacements.update(entries(draft.cluster, names.REPLACE))
    draft.memory.overrides.update(dict.fromkeys(entries(draft.cluster, names.OVERRIDE), "before adoption"))


def notice_rival(draft: Draft) -> None:
    adoption = draft.memory.adoption
    managers, last_write = (adoption.managers, adoption.last_write) if adoption else ([], 0.0)
    for manager, time in _writes_by_operators(draft, {_APACHE_MANAGER, *managers}):
        if time > last_write and not draft.has_passed(time + 1 + draft.timings.rival_quiet):
            draft.rival = manager


def _writes_by_operators(draft: Draft, known: set[str]) -> Iterator[tuple[str, float]]:
    """A person edits a StatefulSet too, and that is repaired. Only an operator writes status, or the hash."""
    for body in (draft.seen.resource, *draft.seen.objects.statefulsets):
        is_cluster = body is draft.seen.resource
        for entry in body["metadata"].get("managedFields") or ():
            manager, of_status = entry.get("manager", ""), entry.get("subresource") == "status"
            if manager == names.FIELD_MANAGER or manager.startswith("kubectl") or of_status != is_cluster:
                continue
            if is_cluster or manager in known or _marks(entry):
                yield manager, clock.parse(entry.get("time"))


def _marks(entry: kinds.Object) -> bool:
    return not _APACHE_MARKS.isdisjoint((entry.get("fieldsV1") or {}).get("f:metadata", {}).get("f:annotations", {}))
