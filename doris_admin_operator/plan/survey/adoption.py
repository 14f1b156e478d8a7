"""Taking over running objects, and keeping clear of another operator that still writes them."""

from collections.abc import Iterator
from dataclasses import replace

from doris_admin_operator.api import kinds, names
from doris_admin_operator.api.cluster import groups
from doris_admin_operator.plan.model import clock, memory, stages
from doris_admin_operator.plan.model.roster import Roster
from doris_admin_operator.plan.model.view import View
from doris_admin_operator.render import fingerprint

_APACHE_MANAGER = "dorisoperator"
_APACHE_MARKS = {f"f:{key}" for key in names.APACHE_HASHES}
_REVISION_LABEL = "controller-revision-hash"


def adopt(draft: stages.MovesFound) -> stages.Adopted:
    """Take what runs to be as the user wants it, and notice another operator that still writes it."""
    draft.memory.adoption = _baseline(draft)
    rival = _rival(draft)
    return stages.Adopted(draft if rival is None else replace(draft, rival=rival))


def _baseline(view: View) -> memory.Adoption | None:
    """What counts as running by the user's wish: all of it with no memory, else what another operator has rewritten."""
    adoption = view.memory.adoption
    if view.seen.memory is None and any(roster.live for roster in view.rosters):
        writes = list(_writes_by_operators(view, {_APACHE_MANAGER}))
        frontends = view.cluster.group(groups.Role.FE)
        adoption = memory.Adoption(
            managers=sorted({manager for manager, _ in writes}),
            last_write=max((time for _, time in writes), default=0),
            election_number=frontends.election_number if frontends else None,
        )
    for roster in view.rosters:
        if (written := _template_written_by_rival(adoption, roster)) is not None:
            adoption = _with_template(adoption or memory.Adoption(), roster, written)
    if adoption is None:
        return None
    present = {node.pod.uid for node in view.nodes() if node.pod}
    unseen = (roster for roster in view.rosters if roster.key not in adoption.baselines)
    more = {roster.key: dict(roster.fingerprint.annotations()) for roster in unseen if roster.fingerprint}
    is_reelected = any(
        roster.group.election_number != adoption.election_number for roster in view.of_role(groups.Role.FE)
    )
    return adoption.model_copy(
        update={
            "inherited": adoption.inherited & present,
            "unfinished": adoption.unfinished & present,
            "baselines": {**adoption.baselines, **more},
            "keeps_roles": adoption.keeps_roles and not is_reelected,
        }
    )


def _template_written_by_rival(adoption: memory.Adoption | None, roster: Roster) -> float | None:
    """When another operator wrote the pod template. None once we have taken it over."""
    known = {_APACHE_MANAGER, *(adoption.managers if adoption else ())}
    writes = _entries_of_operators(roster.live, known) if roster.live else ()
    times = (entry.get("time") for entry in writes if "f:template" in (entry.get("fieldsV1") or {}).get("f:spec", {}))
    return max(map(clock.parse, times), default=None)


def _with_template(adoption: memory.Adoption, roster: Roster, written: float) -> memory.Adoption:
    """The adoption after a write of the Apache operator, whose pods carry the fingerprint of an earlier spec."""
    assert roster.live is not None
    changes: dict[str, object] = {}
    if written > adoption.rewritten.get(roster.key, adoption.last_write):
        changes["rewritten"] = {**adoption.rewritten, roster.key: written}
        changes["baselines"] = {key: marks for key, marks in adoption.baselines.items() if key != roster.key}
        if roster.role == groups.Role.FE:
            changes |= {"keeps_roles": True, "election_number": roster.group.election_number}
    newest = (roster.live.get("status") or {}).get("updateRevision")
    inherited, unfinished = set(adoption.inherited), set(adoption.unfinished)
    for pod in (node.pod for node in roster if node.pod):
        is_behind = newest and (pod.body["metadata"].get("labels") or {}).get(_REVISION_LABEL, newest) != newest
        if fingerprint.INPUTS in pod.annotations and not is_behind:
            inherited.add(pod.uid)
        elif is_behind and (pod.uid in inherited or fingerprint.INPUTS not in pod.annotations):
            unfinished.add(pod.uid)
    changes |= {"inherited": frozenset(inherited), "unfinished": frozenset(unfinished)}
    return adoption.model_copy(update=changes)


def _rival(view: View) -> str | None:
    """The field manager of another operator that has lately written the cluster, if one has."""
    adoption, rival = view.memory.adoption, None
    managers, last_write = (adoption.managers, adoption.last_write) if adoption else ([], 0.0)
    for manager, time in _writes_by_operators(view, {_APACHE_MANAGER, *managers}):
        if time > last_write and not view.has_passed(time + 1 + view.timings.rival_quiet):
            rival = manager
    return rival


def _writes_by_operators(view: View, known: set[str]) -> Iterator[tuple[str, float]]:
    """Who wrote the cluster's status or a StatefulSet, and when. Only an operator writes status."""
    writes = [entry for entry in _entries_of_others(view.seen.resource) if entry.get("subresource") == "status"]
    writes += [entry for body in view.seen.objects.statefulsets for entry in _entries_of_operators(body, known)]
    return ((entry.get("manager", ""), clock.parse(entry.get("time"))) for entry in writes)


def _entries_of_operators(statefulset: kinds.Object, known: set[str]) -> Iterator[kinds.Object]:
    """The `managedFields` entries in which another operator wrote a StatefulSet.

    A person edits a StatefulSet too, and that is repaired. Only an operator writes the hash.
    """
    for entry in _entries_of_others(statefulset):
        if entry.get("subresource") != "status" and (entry.get("manager") in known or _writes_apache_hash(entry)):
            yield entry


def _entries_of_others(body: kinds.Object) -> Iterator[kinds.Object]:
    for entry in body["metadata"].get("managedFields") or ():
        manager = entry.get("manager", "")
        if manager != names.FIELD_MANAGER and not manager.startswith("kubectl"):
            yield entry


def _writes_apache_hash(entry: kinds.Object) -> bool:
    return not _APACHE_MARKS.isdisjoint((entry.get("fieldsV1") or {}).get("f:metadata", {}).get("f:annotations", {}))
