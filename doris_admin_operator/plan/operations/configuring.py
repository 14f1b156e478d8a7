"""Giving running members the mutable settings of `config`, and taking back those that were removed.

Each member keeps a setting to itself, and forgets it when it restarts. So its pod's annotation gets the value too.
"""

import hashlib
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field

from doris_admin_operator.api.cluster.conf import catalogue, entries
from doris_admin_operator.api.cluster.groups import Role
from doris_admin_operator.doris import member_settings, statements
from doris_admin_operator.doris.member_settings import Change, Listing
from doris_admin_operator.plan.facts import images, settings, staleness
from doris_admin_operator.plan.model import actions, memory, setting_steps, snapshot, stages, steps, wording
from doris_admin_operator.plan.model.draft import Draft
from doris_admin_operator.plan.model.reasons import Reason
from doris_admin_operator.plan.model.roster import Node, Roster
from doris_admin_operator.render import pod_settings

_MOST_REQUESTS = 40
"""Of one group in one plan. Each is audited, and the rest of the plan must not wait for a thousand."""
_KUBELET_SYNC_SECONDS = 180
"""By then a container that restarts is sure to see its pod's new annotation."""


@dataclass(slots=True)
class _Findings:
    """What one group's members lack."""

    changes: list[Change] = field(default_factory=list)
    without_effect: defaultdict[str, list[str]] = field(default_factory=lambda: defaultdict(list))
    """By key, the pods that have it and whose members show another value."""
    unread: dict[str, snapshot.Unreadable] = field(default_factory=dict)


def converge(draft: stages.Watched) -> None:
    """Bring each running member, and the annotation that it would restart with, to the mutable settings."""
    in_use: dict[str, set[str]] = {}
    for roster in draft.rosters:
        nodes = [node for node in roster if _stays(draft, node)]
        keys = {*settings.wanted(roster), *(key for node in nodes for key in _keys_of(node))}
        if not keys:
            continue
        _warn_of_ignored(draft, roster)
        found = _Findings()
        for node in nodes:
            _converge_node(draft, node, found)
        _send(draft, found)
        _report(draft, roster, nodes, found)
        in_use |= dict.fromkeys(_slots_in_use(draft, roster), keys)
    for slot, seen in list(draft.memory.earlier_settings.items()):
        if slot in in_use:
            values = {key: value for key, value in seen.values.items() if key in in_use[slot]}
            draft.memory.earlier_settings[slot] = seen.model_copy(update={"values": values})
        else:
            del draft.memory.earlier_settings[slot]


def _slots_in_use(draft: Draft, roster: Roster) -> set[str]:
    """The slots of the earlier values that the group may need. A pod that is away may come back to any of its own."""
    if roster.running and all(node.pod and not images.is_gated(node) for node in roster.running):
        return {settings.slot(node) for node in roster if node.pod}
    return {slot for slot in draft.memory.earlier_settings if slot.partition(" ")[0] == roster.key}


def _stays(draft: Draft, node: Node) -> bool:
    """Whether it has a pod that this plan does not take away."""
    absence = draft.memory.absences.get(node.name)
    return node.pod is not None and not node.pod.terminating and not (absence and absence.pod_uid == node.pod.uid)


def _keys_of(node: Node) -> set[str]:
    return {*settings.on_pod(node), *pod_settings.removed_from(node.pod.body)} if node.pod else set()


def _converge_node(draft: Draft, node: Node, found: _Findings) -> None:
    assert node.pod is not None
    listing = settings.listing(draft, node)
    if isinstance(listing, snapshot.Unreadable):
        found.unread[node.name] = listing
        return
    known = settings.release(draft, node.roster) if listing is None else settings.Release(listing, is_asked=True)
    # A process that cannot be asked may be one that would never get the value.
    is_sure = settings.runs(node, node.roster.group.image) and (known.is_asked or node.pod.running_since is None)
    if listing is None and not is_sure:
        return
    wanted, has = settings.wanted(node.roster), dict(settings.on_pod(node))
    removed = pod_settings.removed_from(node.pod.body)
    for key in (key for key in settings.differing(node) if _can_take(draft, node, key, known)):
        if key not in wanted:
            del has[key]
            removed[key] = int(draft.now)
            continue
        if listing and key not in has and key not in removed:
            _remember_earlier(draft, node, key, listing)
        has[key] = wanted[key]
        removed.pop(key, None)
    if listing:
        for key in sorted(has.keys() & listing.keys()):
            _compare(draft, node, key, has[key], listing, found)
        for key, time in list(removed.items()):
            value = settings.earlier(draft, node, key) if key in listing else None
            is_back = value is None or _compare(draft, node, key, value, listing, found)
            if is_back and draft.now >= time + _KUBELET_SYNC_SECONDS * draft.timings.second:
                del removed[key]
    if (has, removed) != (settings.on_pod(node), pod_settings.removed_from(node.pod.body)):
        changes = {"metadata": {"annotations": pod_settings.annotations(node.role, has, removed)}}
        message = f"Noting on {node.name} the settings that it starts with."
        actions.patch(draft, Reason.RECORD, message, node.pod.body, changes, f"settings of pod {node.name}")


def _can_take(draft: Draft, node: Node, key: str, known: settings.Release) -> bool:
    """Whether the pod's annotation may get the wanted value, or lose the key."""
    value, traits = settings.wanted(node.roster).get(key), known.traits(key)
    if traits is None:
        # Its process passes over the key, so there is nothing to put back.
        return value is None and known.is_asked and not entries.is_variable(key)
    # The value was judged by the group's image. A pod on another one must start again too.
    fits = value is None or settings.runs(node, node.roster.group.image)
    fits = fits or not catalogue.misfit(node.role, key, value or "", traits.kind)
    return fits and settings.needs_no_restart(draft, node, key, known)


def _remember_earlier(draft: Draft, node: Node, key: str, listing: Listing) -> None:
    """Keep the value that a member had before any of its group was given this setting."""
    shown, slot = listing[key], settings.slot(node)
    seen = draft.memory.earlier_settings.get(slot)
    values = seen.values if seen else {}
    if key in values or any(key in _keys_of(peer) for peer in node.roster) or _is_borrowed(draft, node, key):
        return
    if not member_settings.is_secret(key, shown.value, shown.type):
        value = catalogue.plain(catalogue.kind_of(shown.type), shown.value)
        draft.memory.earlier_settings[slot] = memory.EarlierSettings(
            basis=settings.basis(node), values={**values, key: value}
        )


def _is_borrowed(draft: Draft, node: Node, key: str) -> bool:
    """Whether a roll or a backup has the master's setting for now, and is going to put its own value back."""
    if node.role != Role.FE:
        return False
    if key not in memory.BALANCER_SETTINGS:
        return key in draft.memory.job_settings
    # Another resource's roll shows only in its backends' restarts. Its pause is not ended for it.
    others = draft.memory.neighbours
    others_may_roll = others is not None and draft.now < others.changed + draft.timings.startup
    return draft.memory.balancer is not None or (others_may_roll and settings.wanted(node.roster).get(key) != "true")


def _compare(draft: Draft, node: Node, key: str, value: str, listing: Listing, found: _Findings) -> bool:
    """Note what the member lacks of one setting. Returns whether it has it."""
    shown, run = listing[key], settings.run_of(node)
    kind = catalogue.kind_of(shown.type)
    assert run is not None
    if _is_borrowed(draft, node, key):
        if draft.memory.balancer and key in draft.memory.balancer:
            draft.memory.balancer[key] = value == "true"
        return False
    if "${" in value or catalogue.is_same(kind, shown.value, value):
        return True
    if shown.mutable and not entries.is_read_at_start(node.role, key, value):
        # A follower sends such a setting on to the master, unless it is told to give it to all.
        is_for_all = shown.master_only and not node.is_master
        if not is_for_all or member_settings.can_be_passed_on(value):
            found.changes.append(Change(run, key, value, shown.type, is_for_all))
    elif kind != "string" and settings.wanted(node.roster).get(key) == value:
        found.without_effect[key].append(node.name)
    return False


def _send(draft: Draft, found: _Findings) -> None:
    for_all: set[str] = set()
    sent = 0
    for change in sorted(found.changes, key=lambda change: (change.key, not change.on_all_frontends)):
        if change.key in for_all or sent == _MOST_REQUESTS:
            continue
        step = _step(draft, change)
        if _was_in_vain(draft, step):
            found.without_effect[change.key].append(change.run.pod)
            continue
        is_sent = draft.add(step)
        sent += is_sent
        if is_sent and change.on_all_frontends:
            for_all.add(change.key)


def _was_in_vain(draft: Draft, step: steps.Request) -> bool:
    """Whether this very change was lately accepted, and does not show. Older FEs also refuse to pass one on."""
    last = draft.outcome(step.keys[0])
    is_for_all = isinstance(step, setting_steps.SetOnFrontend) and step.change.on_all_frontends
    if last is None or not (last.error is None or (last.refused and is_for_all)):
        return False
    return not draft.has_passed(last.time + member_settings.KEPT_SECONDS * draft.timings.second)


def _step(draft: Draft, change: Change) -> setting_steps.AnySetting:
    run, key = change.run, change.key
    what = (run, key, change.value, change.on_all_frontends, draft.cluster.generation)
    attempt = f"setting {hashlib.sha256(repr(what).encode()).hexdigest()}"
    message = f"Setting {key} on {'every FE' if change.on_all_frontends else run.pod}, with no restart."
    lane = f"{key} on {run.pod}"
    if not run.is_frontend:
        return setting_steps.SetOnBackend(
            reason=Reason.CHANGE_SETTING, message=message, lane=lane, members=(run.pod,), change=change, attempt=attempt
        )
    return setting_steps.SetOnFrontend(
        reason=Reason.CHANGE_SETTING,
        message=message,
        lane=lane,
        members=(run.pod,),
        change=change,
        attempt=attempt,
        statement=statements.change_setting(change),
    )


def _warn_of_ignored(draft: Draft, roster: Roster) -> None:
    """Name the settings that the group has and its release passes over, as after an upgrade that dropped one."""
    wanted, group = settings.wanted(roster), roster.group
    known, section = settings.release(draft, roster), draft.cluster.field_of(group, "config")
    unknown = [key for key in wanted if not entries.is_variable(key) and key not in known.by_key]
    if unknown and known.is_asked and not roster.upgrades_after:
        message = f"{group.image} has no {wording.listing(unknown)}. Remove that from {section}."
        draft.warn(Reason.SETTING_WITHOUT_EFFECT, message)
    is_on_java_17 = roster.role not in (Role.BROKER, Role.META_SERVICE) and (settings.line_of(group.image) or ()) >= (
        3,
    )
    if is_on_java_17 and "JAVA_OPTS" in wanted:
        message = f"{group.image} passes over JAVA_OPTS. In {section}, name it JAVA_OPTS_FOR_JDK_17."
        draft.warn(Reason.SETTING_WITHOUT_EFFECT, message)


def _report(draft: Draft, roster: Roster, nodes: list[Node], found: _Findings) -> None:
    section = draft.cluster.field_of(roster.group, "config")
    if pending := sorted({change.key for change in found.changes} - found.without_effect.keys()):
        draft.working_on(roster.key, Reason.CONFIGURING, f"Setting {wording.listing(pending)} of {section}.")
    if found.without_effect:
        pods = sorted({pod for each in found.without_effect.values() for pod in each})
        message = (
            f"Doris shows another value of {wording.listing(sorted(found.without_effect))} than {section} gives, on "
            f"{wording.listing(pods)}. Look for what else sets it, or renew the pods: {_renewal(draft, roster)}."
        )
        draft.warn(Reason.SETTING_WITHOUT_EFFECT, message)
    _report_unread(draft, roster, nodes, found.unread)
    deaf = [
        node.name for node in nodes if node.pod and settings.on_pod(node) and not pod_settings.is_read_by(node.pod.body)
    ]
    if deaf:
        which = "those that the roll leaves, run after it" if staleness.out_of_date(draft, roster) else "the pods now"
        message = (
            f"If the container of {wording.listing(deaf)} restarts, it lacks {section} until the operator sets it "
            f"again. A new pod has it from its start. To renew {which}: {_renewal(draft, roster)}."
        )
        draft.warn(Reason.SETTINGS_NOT_AT_START, message)


def _renewal(draft: Draft, roster: Roster) -> str:
    """The command that restarts this group. Without its name, it would restart them all."""
    return f"kubectl doris restart {draft.cluster.key.name} {roster.group.unique_id or roster.key}"


def _report_unread(draft: Draft, roster: Roster, nodes: list[Node], unread: Mapping[str, snapshot.Unreadable]) -> None:
    """Report the members that cannot be asked. One that started with its settings needs nothing."""
    lacking = [node for node in nodes if node.name in unread and _may_lack_some(draft, node)]
    if not lacking:
        return
    why, section = unread[lacking[0].name], draft.cluster.field_of(roster.group, "config")
    message = (
        f"{section} is not applied to {wording.listing(node.name for node in lacking)}, whose "
        f"settings cannot be read: {why.message.rstrip('.')}. Mend that, or renew the pods: "
        f"{_renewal(draft, roster)}."
    )
    if why.missing_privilege:
        draft.needs_attention(Reason.SETTING_NOT_APPLIED, message, roster.key)
    else:
        draft.working_on(roster.key, Reason.CONFIGURING, message)


def _may_lack_some(draft: Draft, node: Node) -> bool:
    assert node.pod is not None
    is_deaf = bool(settings.on_pod(node)) and not pod_settings.is_read_by(node.pod.body)
    return is_deaf or bool(set(settings.differing(node)) - set(settings.needing_a_restart(draft, node)))
