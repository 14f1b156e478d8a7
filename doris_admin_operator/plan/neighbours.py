"""Members of our Doris that another resource runs, maybe under another operator.

Doris is all that the two share. Each waits for the other's members to be back, and so that both do not take one in the
same moment, they take turns by the clock, in an order that each reads from Doris's list.
"""

import hashlib
import re
from collections.abc import Sequence

from doris_admin_operator.api.cluster.groups import Role
from doris_admin_operator.doris import members, version
from doris_admin_operator.plan import memory, quorum
from doris_admin_operator.plan.draft import Draft
from doris_admin_operator.plan.holds import Guard, Hold
from doris_admin_operator.plan.roster import STORING_ROLES, Node

_Member = members.Frontend | members.Backend
_POD_HOST = re.compile(r"[^.]+\.(?P<resource>[^.]+)-(?:fe|be|cn)-internal\.(?P<namespace>[^.]+)\.svc\b")
_OURS, _THEIRS = "ours", "theirs"


def watch(draft: Draft) -> None:
    """Note what the backends that are not ours run, and when one that holds tablets last stopped or started."""
    if draft.doris is None:
        return
    backends = [each for each in draft.foreign if isinstance(each, members.Backend)]
    releases = (version.parse(each.version) for each in backends if each.alive or each.tablets)
    draft.memory.foreign_release = min((release.line for release in releases if release), default=None)
    theirs = [each for each in backends if _stores(draft, each)]
    runs = sorted((each.id, each.last_start or "", each.alive) for each in theirs)
    digest, known = hashlib.sha256(repr(runs).encode()).hexdigest()[:16], draft.memory.neighbours
    if not theirs:
        draft.memory.neighbours = None
    elif known is None or known.digest != digest:
        draft.memory.neighbours = memory.Neighbours(digest=digest, changed=draft.now)


def may_roll_too(draft: Draft) -> bool:
    """Whether there is a backend that another resource may restart, with tablets just now or not."""
    return any(isinstance(each, members.Backend) for each in draft.foreign)


def neighbours_are_settled(draft: Draft, node: Node) -> Hold | None:
    return _wait(node, _why_unsettled(draft) if node.stores_tablets else None) or it_is_our_turn(draft, node)


def it_is_our_turn(draft: Draft, node: Node) -> Hold | None:
    return _wait(
        node, _why_not_our_turn(draft, node.role) if node.stores_tablets or quorum.votes(node.member) else None
    )


def why_a_job_waits(draft: Draft) -> str | None:
    """A backup or a restore fails if a backend that it needs stops or leaves."""
    for each in draft.foreign:
        if isinstance(each, members.Backend) and each.alive and each.decommissioned and _stores(draft, each):
            return f"{each.host} is being drained."
    why = _why_unsettled(draft) or _why_not_our_turn(draft, Role.BE)
    return why and f"It waits its turn: {why}."


def _wait(node: Node, why: str | None) -> Hold | None:
    return Hold(Guard.ONE_AT_A_TIME, node.name, f"{node.name} waits its turn: {why}.", waiting=True) if why else None


def _why_unsettled(draft: Draft) -> str | None:
    """One that came back empty reads healthy until its first tablet report."""
    known = draft.memory.neighbours
    if known is None:
        return None
    for each in draft.foreign:
        if isinstance(each, members.Backend) and each.alive and each.shutting_down and _stores(draft, each):
            return f"{each.host} is stopping"
    if draft.has_passed(known.changed + draft.timings.tablet_report + 2 * draft.timings.heartbeat):
        return None
    return "a backend that is not this resource's has just stopped or started"


def _why_not_our_turn(draft: Draft, role: Role) -> str | None:
    parties = _parties(draft, role)
    if len(parties) < 2 or _OURS not in parties or not draft.timings.turn:
        return None
    # The pause after each turn lets a pod that went at its very end show in Doris.
    turn, pause = draft.timings.turn, 3 * draft.timings.heartbeat
    cycle = len(parties) * (turn + pause)
    begun = draft.now - (draft.now - parties.index(_OURS) * (turn + pause)) % cycle
    if not draft.has_passed(begun + turn):
        return None
    draft.recheck(begun + cycle - draft.now)
    return "another resource has members in this Doris, and they take turns"


def _parties(draft: Draft, role: Role) -> Sequence[str]:
    """Who runs the followers, or the backends with tablets. The order is the same for each of them."""

    def find() -> list[str]:
        assert draft.doris is not None
        listed: list[_Member] = (
            [each for each in draft.doris.frontends if quorum.votes(each)]
            if role == Role.FE
            else [each for each in draft.doris.backends if _stores(draft, each)]
        )
        foreign = set(map(id, draft.foreign))
        by_ip = any(id(each) not in foreign and not _POD_HOST.match(each.host) for each in listed)
        first_hosts: dict[str, str] = {}
        for each in sorted(listed, key=lambda each: each.host):
            if party := _party(each, by_ip) if id(each) in foreign else _OURS:
                first_hosts.setdefault(party, each.host)
        return list(first_hosts)

    if draft.doris is None or not draft.foreign or role not in (Role.FE, *STORING_ROLES):
        return ()
    return draft.once(("parties", role == Role.FE), find)


def _party(member: _Member, by_ip: bool) -> str | None:
    """None for a machine that no operator runs. Where members go by IP, that cannot be told."""
    pod = _POD_HOST.match(member.host)
    return f"{pod['namespace']}/{pod['resource']}" if pod else _THEIRS if by_ip else None


def _stores(draft: Draft, backend: members.Backend) -> bool:
    return backend.tablets > 0 and not draft.cluster.decoupled
