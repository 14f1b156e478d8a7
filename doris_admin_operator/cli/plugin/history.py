"""`kubectl doris audit`."""

import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from datetime import UTC, datetime

import click

from doris_admin_operator.api import kinds
from doris_admin_operator.cli.plugin import connection, output
from doris_admin_operator.runtime import audit

_SPAN = re.compile(r"(\d{1,9}(?:\.\d+)?)([dhms])")
_SECONDS = {"d": 86400, "h": 3600, "m": 60, "s": 1}
_COLOURS = {"ok": "green", "failed": "red"}


def moment(text: str, now: float, flag: str) -> float:
    """A span before now, such as 1h30m, or a date or time, which is in UTC unless it says otherwise."""
    if text and not _SPAN.sub("", text):
        return now - sum(float(amount) * _SECONDS[unit] for amount, unit in _SPAN.findall(text))
    try:
        parsed = datetime.fromisoformat(text.strip())
    except ValueError:
        message = f"{text!r} is no span such as 90m, 2h or 7d, and no time such as 2026-01-31T23:00:00Z."
        raise click.BadParameter(message, param_hint=flag) from None
    return parsed.replace(tzinfo=parsed.tzinfo or UTC).timestamp()


def chosen(
    records: Iterable[audit.AuditRecord], since: float | None, until: float | None, outcomes: Collection[str]
) -> Iterator[audit.AuditRecord]:
    for record in records:
        time = datetime.fromisoformat(record.time).timestamp()
        is_in_time = (since is None or since <= time) and (until is None or time <= until)
        if is_in_time and (not outcomes or record.outcome in outcomes):
            yield record


def read(connected: connection.Connection, name: str | None) -> list[audit.AuditRecord]:
    key = connection.key_of(connected.find(name))
    return audit.history(connected.kube.get(kinds.CONFIG_MAP, key.namespace, key.companion("audit")))


def show(records: Sequence[audit.AuditRecord], form: str | None) -> None:
    if records or form:
        output.emit({"items": [record.as_json() for record in records]}, form, _table(records))
    else:
        click.echo("No audit records found.", err=True)


def _table(records: Iterable[audit.AuditRecord]) -> list[str]:
    rows = [
        (
            output.plain(record.time[:19] + "Z"),
            output.styled(record.outcome, _COLOURS.get(record.outcome, "yellow")),
            output.plain(record.reason),
            output.plain(record.field_manager or ""),
            output.plain(record.override or ""),
            output.plain(
                " ".join(f"{record.sql or record.message}{f' -- {record.error}' if record.error else ''}".split())
            ),
        )
        for record in records
    ]
    return output.table([("TIME", "OUTCOME", "REASON", "ASKED BY", "OVERRIDE", "STATEMENT"), *rows])
