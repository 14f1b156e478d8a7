"""Taking over running objects, and keeping clear of another operator that still writes them."""

from collections.abc import Iterator

from doris_admin_operator.api import kinds, names
from doris_admin_operator.api.cluster import groups
from doris_admin_operator.plan import actions, clock, memory
from doris_admin_operator.plan.draft import Draft, entries
from doris_admin_operator.plan.roster import Roster
from doris_admin_operator.render import fingerprint

_APACHE_MANAGER = "dorisoperator"
_APACHE_HASHES = {names.APACHE_HASH, names.APACHE_DISAGGREGATED_HASH}
_APACHE_MARKS = {f"f:{key}" for key in _APACHE_HASHES}
_REVISION_LABEL = "controller-revision-hash"


def take_baseline(draft: Draft) -> None:
    """Take what runs to be as the user wants it: all of it with no memory, else what another operator has rewritten."""
    if draft.seen.memory is None and any(each.live for each in draft.rosters):
        writes = list(_writes_by_operators(draft, {_APACHE_MANAGER}))
        frontends = draft.cluster.group(groups.Role.FE)
        draft.memory.adoption = memory.Adoption(
            managers=sorted({manager for manager, _ in writes}),
            last_write=max((time for _, time in writes), default=0),
            election_number=frontends.election_number if frontends else None,
        )
    for each in draft.rosters:
        if (written := _template_written_by_rival(draft, each)) is not None:
            _adopt_template(draft, each, written)
    adoption = draft.memory.adoption
    if adoption is None:
        return
    if adoption.inherited or adoption.unfinished:
        present = {node.pod.uid for node in draft.nodes() if node.pod}
        adoption.inherited &= present
        adoption.unfinished &= present
    for each in draft.rosters:
        if each.fingerprint:
            adoption.baselines.setdefault(each.group.key, dict(each.fingerprint.annotations()))
        if each.role == groups.Role.FE and each.group.election_number != adoption.election_number:
            adoption.keeps_roles = False


def _template_written_by_rival(draft: Draft, each: Roster) -> float | None:
    """When another operator wrote the pod template. None once we have taken it over."""
    known = {_APACHE_MANAGER, *(draft.memory.adoption.managers if draft.memory.adoption else ())}
    writes = _entries_of_operators(each.live, known) if each.live else ()
    times = (entry.get("time") for entry in writes if "f:template" in (entry.get("fieldsV1") or {}).get("f:spec", {}))
    return max(map(clock.parse, times), default=None)


def _adopt_template(draft: Draft, each: Roster, written: float) -> None:
    """The Apache operator merges its template into ours, so its pods carry the fingerprint of an earlier spec."""
    assert each.live is not None
    adoption = draft.memory.adoption = draft.memory.adoption or memory.Adoption()
    key = each.group.key
    if written > adoption.rewritten.get(key, adoption.last_write):
        adoption.rewritten[key] = written
        adoption.baselines.pop(key, None)
        if each.role == groups.Role.FE:
            adoption.keeps_roles, adoption.election_number = True, each.group.election_number
    newest = (each.live.get("status") or {}).get("updateRevision")
    for pod in (node.pod for node in each if node.pod):
        is_behind = newest and (pod.body["metadata"].get("labels") or {}).get(_REVISION_LABEL, newest) != newest
        if fingerprint.INPUTS in pod.annotations and not is_behind:
            adoption.inherited.add(pod.uid)
        elif is_behind and (pod.uid in adoption.inherited or fingerprint.INPUTS not in pod.annotations):
            adoption.unfinished.add(pod.uid)


def has_apache_hash(each: Roster) -> bool:
    return each.live is not None and not _APACHE_HASHES.isdisjoint(each.live["metadata"].get("annotations") or ())


def release_deleted_claims(draft: Draft) -> None:
    """Let deleted claims go. Nothing else removes the Apache operator's finalizer, and no pod can start on them."""
    for node in draft.nodes():
        for claim in node.claims:
            if claim.terminating:
                actions.remove_apache_finalizer(draft, claim, lane=claim.name)


def spend_old_requests(draft: Draft) -> None:
    """With no memory, a replacement or an override may have been used already, and must not destroy data twice."""
    if draft.seen.memory is not None:
        return
    draft.memory.replacements.update(entries(draft.cluster, names.REPLACE))
    if draft.seen.objects.memory or any(node.claims or node.pod for node in draft.nodes()):
        draft.memory.overrides.update(dict.fromkeys(entries(draft.cluster, names.OVERRIDE), "before adoption"))


def notice_rival(draft: Draft) -> None:
    adoption = draft.memory.adoption
    managers, last_write = (adoption.managers, adoption.last_write) if adoption else ([], 0.0)
    for manager, time in _writes_by_operators(draft, {_APACHE_MANAGER, *managers}):
        if time > last_write and not draft.has_passed(time + 1 + draft.timings.rival_quiet):
            draft.rival = manager


def _writes_by_operators(draft: Draft, known: set[str]) -> Iterator[tuple[str, float]]:
    """Who wrote the cluster's status or a StatefulSet, and when. Only an operator writes status."""
    writes = [entry for entry in _entries_of_others(draft.seen.resource) if entry.get("subresource") == "status"]
    writes += [entry for body in draft.seen.objects.statefulsets for entry in _entries_of_operators(body, known)]
    return ((entry.get("manager", ""), clock.parse(entry.get("time"))) for entry in writes)


def _entries_of_operators(statefulset: kinds.Object, known: set[str]) -> Iterator[kinds.Object]:
    """A person edits a StatefulSet too, and that is repaired. Only an operator writes the hash."""
    for entry in _entries_of_others(statefulset):
        if entry.get("subresource") != "status" and (entry.get("manager") in known or _marks(entry)):
            yield entry


def _entries_of_others(body: kinds.Object) -> Iterator[kinds.Object]:
    for entry in body["metadata"].get("managedFields") or ():
        manager = entry.get("manager", "")
        if manager != names.FIELD_MANAGER and not manager.startswith("kubectl"):
            yield entry


def _marks(entry: kinds.Object) -> bool:
    return not _APACHE_MARKS.isdisjoint((entry.get("fieldsV1") or {}).get("f:metadata", {}).get("f:annotations", {}))
