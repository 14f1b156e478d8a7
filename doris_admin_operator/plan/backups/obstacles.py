"""Why a backup, schedule or restore cannot go on. Each becomes its Ready condition."""

from typing import TypeVar

from doris_admin_operator.plan.model import snapshot
from doris_admin_operator.plan.model.draft import Draft
from doris_admin_operator.plan.model.reasons import Reason

T = TypeVar("T")


class Obstacle(Exception):
    def __init__(self, reason: Reason, message: str) -> None:
        super().__init__(message)
        self.reason, self.message = reason, message


class Wait(Obstacle):
    """It may pass."""


class Unread(Wait):
    """Doris answers, but not this question. It may never, as when the storage denies a listing."""


class Fail(Obstacle):
    """It will not pass, so the resource ends."""


def read(draft: Draft, reading: snapshot.Reading[T]) -> T:
    found = draft.read(reading)
    if not isinstance(found, snapshot.Unreadable):
        return found
    if found.missing_privilege:
        fix = "Backups and restores need ADMIN_PRIV: grant it to the user in the cluster's authSecret or adminUser."
        raise Fail(Reason.MISSING_PRIVILEGE, f"Doris refuses: {found.message}. {fix}")
    raise Unread(Reason.DORIS_UNAVAILABLE, f"Doris cannot be read: {found.message}")


def read_all(draft: Draft, readings: list[snapshot.Reading[T]]) -> list[T]:
    """Asks for them together, which takes one more plan and not one each."""
    for reading in readings:
        draft.read(reading)
    return [read(draft, reading) for reading in readings]


def require_doris(draft: Draft) -> snapshot.Doris:
    if draft.doris is None:
        raise Wait(Reason.DORIS_UNAVAILABLE, draft.unknown.message if draft.unknown else "Doris cannot be read.")
    return draft.doris
