"""Members of our Doris that another resource runs, maybe under another operator.

Doris is all that the two share. Each waits for the other's members to be back, and so that both do not take one in the
same moment, they take turns by the clock, in an order that each reads from Doris's list.
"""

import re
from collections.abc import Sequence

from doris_admin_operator.api.cluster.groups import Role
from doris_admin_operator.doris import members
from doris_admin_operator.plan.facts import quorum
from doris_admin_operator.plan.model.roster import STORING_ROLES
from doris_admin_operator.plan.model.view import View

_Member = members.Frontend | members.Backend
_POD_HOST = re.compile(r"[^.]+\.(?P<resource>[^.]+)-(?:fe|cn|be(?:-[^.]+)?)-internal\.(?P<namespace>[^.]+)\.svc\b")
_OURS, _THEIRS = "ours", "theirs"


def may_roll_too(view: View) -> bool:
    """Whether there is a backend that another resource may restart, with tablets just now or not."""
    return any(isinstance(each, members.Backend) for each in view.foreign)


def why_a_job_waits(view: View) -> str | None:
    """Why a job must wait for another resource's backends, or None.

    A backup or a restore fails if a backend that it needs stops or leaves.
    """
    for member in view.foreign:
        if (
            isinstance(member, members.Backend)
            and member.alive
            and member.decommissioned
            and stores_tablets(view, member)
        ):
            return f"{member.host} is being drained."
    why = why_unsettled(view) or why_not_our_turn(view, Role.BE)
    return why and f"It waits its turn: {why}."


def why_unsettled(view: View) -> str | None:
    """Why another resource's backends cannot be counted on yet, or None.

    One that came back empty reads healthy until its first tablet report.
    """
    known = view.memory.neighbours
    if known is None:
        return None
    for member in view.foreign:
        if (
            isinstance(member, members.Backend)
            and member.alive
            and member.shutting_down
            and stores_tablets(view, member)
        ):
            return f"{member.host} is stopping"
    if view.has_passed(known.changed + view.timings.tablet_report + 2 * view.timings.heartbeat):
        return None
    return "a backend that is not this resource's has just stopped or started"


def why_not_our_turn(view: View, role: Role) -> str | None:
    """Why it is not this resource's turn to take a member of that role away, or None if it is."""
    parties = _parties(view, role)
    if len(parties) < 2 or _OURS not in parties or not view.timings.turn:
        return None
    # The pause after each turn lets a pod that went at its very end show in Doris.
    turn, pause = view.timings.turn, 3 * view.timings.heartbeat
    cycle = len(parties) * (turn + pause)
    begun = view.now - (view.now - parties.index(_OURS) * (turn + pause)) % cycle
    if not view.has_passed(begun + turn):
        return None
    view.recheck(begun + cycle - view.now)
    return "another resource has members in this Doris, and they take turns"


def _parties(view: View, role: Role) -> Sequence[str]:
    """Who runs the followers, or the backends with tablets. The order is the same for each of them."""

    def find() -> list[str]:
        assert view.doris is not None
        listed: list[_Member] = (
            [member for member in view.doris.frontends if quorum.votes(member)]
            if role == Role.FE
            else [member for member in view.doris.backends if stores_tablets(view, member)]
        )
        foreign = set(map(id, view.foreign))
        by_ip = any(id(member) not in foreign and not _POD_HOST.match(member.host) for member in listed)
        first_hosts: dict[str, str] = {}
        for member in sorted(listed, key=lambda member: member.host):
            if party := _party(member, by_ip) if id(member) in foreign else _OURS:
                first_hosts.setdefault(party, member.host)
        return list(first_hosts)

    if view.doris is None or not view.foreign or role not in (Role.FE, *STORING_ROLES):
        return ()
    return view.once(("parties", role == Role.FE), find)


def _party(member: _Member, by_ip: bool) -> str | None:
    """The resource that runs a member, or None for a machine that no operator runs.

    Where members go by IP, that cannot be told.
    """
    pod = _POD_HOST.match(member.host)
    return f"{pod['namespace']}/{pod['resource']}" if pod else _THEIRS if by_ip else None


def stores_tablets(view: View, backend: members.Backend) -> bool:
    """Whether a backend has replicas on its own disks. In decoupled mode none has."""
    return backend.tablets > 0 and not view.cluster.decoupled
