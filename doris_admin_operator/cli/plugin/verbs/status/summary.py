"""`kubectl doris status`: a summary, a table for each group, and last what could not be read."""

import sys
import time
from collections.abc import Iterator, Mapping, Sequence

import click

from doris_admin_operator.api.cluster import status
from doris_admin_operator.cli.plugin import output
from doris_admin_operator.cli.plugin.access import connection, observation
from doris_admin_operator.cli.plugin.failure import Failure
from doris_admin_operator.cli.plugin.verbs.status import overview
from doris_admin_operator.doris import members
from doris_admin_operator.plan.model import wording
from doris_admin_operator.plan.status import balance_condition, disk_condition, rollout_state, zone_condition
from doris_admin_operator.runtime.ports import KubeError
from doris_admin_operator.runtime.reconcile.observe import visits

_HEADING = (
    *("NAME", "POD", "MEMBER", "ROLE", "POOL", "TAG", "VERSION", "TABLETS", "DATA", "DISK", "RESTARTS", "AGE"),
    *("ZONE", "NODE", "NOTE"),
)
_QUESTIONS = {
    zone_condition.TYPE: "Survives the loss of a zone",
    balance_condition.TYPE: "Balanced",
    disk_condition.TYPE: "Disks have room",
}
_ANSWERS = {"True": ("yes", "green"), "False": ("no", "yellow")}
_COLOURS = {"Ready": "green", "Alive": "green"} | dict.fromkeys(
    ("Starting", "Terminating", "Draining", "Stopping", "NotReady", "NotListed", "Absent"), "yellow"
)


def run(connected: connection.Connection, name: str | None, form: str | None, interval: float | None) -> None:
    """Prints the status once or, with an `interval`, until interrupted.

    A terminal is redrawn, and a pipe gets each state that is new.
    """
    resource = connected.find(name)
    key, polled, last = connection.key_of(resource), visits.Polled(), None
    vantage = observation.vantage(connected, key)
    nodes = observation.KnownNodes(vantage.reader)
    found = overview.collect(vantage, resource, time.time(), polled, nodes)
    if interval is None:
        output.emit(found, form, lines(found))
        return
    while True:
        if sys.stdout.isatty() and not form:
            click.clear()
            output.show(lines(found))
        elif (essence := _without_clocks(output.as_data(found))) != last:
            if last is not None and form != "json":
                click.echo("---")
            output.emit(found, form, lines(found))
            last = essence
        time.sleep(interval)
        try:
            if (again := connected.kube.get(key.kind, key.namespace, key.name)) is None:
                raise Failure(f"{key.kind.name} {key} was deleted")
            found = overview.collect(vantage, again, time.time(), polled, nodes)
        except KubeError as error:
            failure = f"Kubernetes: {connection.reason(error)}"
            found = overview.Overview(found.kind, found.namespace, found.name, True, found.reported, failures=[failure])


def _without_clocks(data: object) -> object:
    if isinstance(data, dict):
        return {key: _without_clocks(value) for key, value in data.items() if "seconds" not in key.lower()}
    return [_without_clocks(each) for each in data] if isinstance(data, list) else data


def lines(found: overview.Overview) -> Iterator[str]:
    said = found.reported
    yield from _summary(found)
    rows = (*(row for group in found.groups for row in group.rows), *found.foreign_members)
    has_tags = any(row.pool or row.tag not in (None, members.DEFAULT_LOCATION) for row in rows)
    for group in found.groups:
        yield ""
        yield f"{output.styled(group.name, bold=True)}: {group.ready} ready, {group.desired} wanted"
        yield from _drain(group.drain) if group.drain else ()
        yield from _move(group)
        yield from _table(group.rows, has_tags, group.spare)
    if found.foreign_members:
        yield from ("", output.styled("Members that are not this cluster's pods", bold=True))
        yield from _table(found.foreign_members, has_tags)
    holds = said.holds or ()
    yield from output.section(
        "Held", (f"{each.message} [{each.override}]" for each in holds if not each.waiting), "red"
    )
    yield from output.section("Waiting", (each.message for each in holds if each.waiting))
    yield from output.section("Warnings", (each.message for each in said.warnings or ()), "yellow")
    yield from output.section("Could not be read", found.failures, "red")


def _summary(found: overview.Overview) -> Iterator[str]:
    said = found.reported
    conditions = {each.type: each for each in said.conditions or ()}
    true = [aspect for aspect, each in conditions.items() if each.status == "True"]
    states = {"Paused": "yellow", "Stalled": "red", "Hibernated": None, "Progressing": "yellow", "Ready": "green"}
    states[rollout_state.CONDITION] = "yellow"
    state = next((each for each in states if each in true), "Not Ready" if "Ready" in conditions else "Unknown")
    title = output.styled(f"{found.kind} {found.namespace}/{found.name}", bold=True)
    yield f"{title}: {output.styled(state, states.get(state, 'red'))}"
    explained = conditions.get(state) or conditions.get("Ready")
    if explained and explained.message not in [each.message for each in said.holds or ()]:
        yield from output.paragraph(explained.message)
    elif guards := sorted({each.guard for each in said.holds or () if not each.waiting}):
        yield from output.paragraph(f"Held by {wording.listing(guards)}. See Held, below the tables.")
    if said.rollout and said.rollout.message and not (explained and said.rollout.message in explained.message):
        yield from output.paragraph(said.rollout.message)
    if not found.is_current:
        yield from output.paragraph("The operator has not reported on the latest edit. Is it running?")
    facts = [*(_facts(said.doris) if said.doris else ())]
    if said.last_successful_backup:
        facts.append(f"{'last' if facts else 'Last'} backup {said.last_successful_backup}")
    yield from output.paragraph(", ".join(facts) + ".") if facts else ()
    yield from _answers(found, conditions)


def _answers(found: overview.Overview, conditions: Mapping[str, status.Condition]) -> Iterator[str]:
    is_unread = "Connected" in conditions and conditions["Connected"].status != "True"
    dead = [
        row.name for each in found.groups for row in each.rows if row.member == "Dead" and (row.role or row.tablets)
    ]
    for condition_type, question in _QUESTIONS.items():
        if (condition := conditions.get(condition_type)) and condition.message:
            answer, colour = _ANSWERS.get(condition.status or "", ("unknown", None))
            when = ", when Doris was last read" if is_unread and colour else ""
            if condition_type == zone_condition.TYPE and condition.status == "True" and dead and not when:
                # For its first minutes the condition counts a dead member as there, so that a roll raises no alert.
                when, colour = f", once {wording.listing(dead)} {'is' if len(dead) == 1 else 'are'} back", "yellow"
            yield f"  {question}: {output.styled(answer, colour)}{when}"
            yield from (f"  {line}" for line in output.paragraph(condition.message))


def _facts(doris: status.DorisStatus) -> Iterator[str]:
    yield f"Doris {(doris.version or 'of an unknown version').replace(', ', ' and ')}"
    yield f"master {doris.master}"
    if doris.quorum:
        yield f"{doris.quorum.alive} of {wording.count(doris.quorum.followers, 'follower')} alive"
    if doris.tablets:
        yield f"{doris.tablets.unhealthy} of {wording.count(doris.tablets.total, 'tablet')} unhealthy"
    if doris.disk:
        yield f"disks {doris.disk.used_percent}% of {wording.size(doris.disk.total_bytes)}"


def _drain(drain: overview.Drain) -> Iterator[str]:
    if drain.stalled:
        outlook = output.styled(f"no progress for {output.duration(drain.idle_seconds)}", "red")
    elif not drain.tablets_left:
        outlook = "waiting for its last loads"
    else:
        outlook = (
            "no estimate yet" if drain.seconds_left is None else f"about {output.duration(drain.seconds_left)} to go"
        )
    left = f"{drain.tablets_left} of {wording.count(drain.tablets_at_start, 'tablet replica')} left"
    yield f"  drain {output.bar(drain.percent, 'cyan')}, {left}, {outlook}"


def _move(group: overview.Group) -> Iterator[str]:
    if group.members_to_move:
        spare = f", with {group.spare} as a spare" if group.spare else ""
        yield f"  storage move: {wording.count(group.members_to_move, 'member')} to go{spare}"


def _table(rows: Sequence[overview.Row], has_tags: bool, spare: str | None = None) -> list[str]:
    return output.table([_HEADING, *(_cells(row, has_tags, row.name == spare) for row in rows)], "  ")


def _cells(row: overview.Row, has_tags: bool, is_spare: bool) -> Sequence[str]:
    def state(word: str | None) -> str:
        return output.styled(word, _COLOURS.get(word, "red")) if word and word != "none" else ""

    notes = ["spare"] * is_spare + ["out of date"] * row.out_of_date + [" ".join((row.error or "").split())[:80]]
    return (
        output.plain(row.name),
        state(row.pod),
        state(row.member),
        row.role or "",
        row.pool or "",
        output.plain(row.tag or "") if has_tags else "",
        output.plain(row.version or ""),
        "" if row.tablets is None else str(row.tablets),
        "" if row.data_bytes is None else wording.size(row.data_bytes),
        "" if row.disk_used_percent is None else output.disk_bar(row.disk_used_percent),
        str(row.restarts or ""),
        "" if row.age_seconds is None else output.duration(row.age_seconds),
        output.plain(row.zone or ""),
        row.node or "",
        output.plain("; ".join(filter(None, notes))),
    )
