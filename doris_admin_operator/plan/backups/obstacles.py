"""Why a backup, schedule or restore cannot go on. Each becomes its Ready condition."""

from typing import TypeVar

from doris_admin_operator.plan.model import snapshot
from doris_admin_operator.plan.model.reasons import Reason
from doris_admin_operator.plan.model.view import View

T = TypeVar("T")


class Obstacle(Exception):
    def __init__(self, reason: Reason, message: str) -> None:
        super().__init__(message)
        self.reason, self.message = reason, message


class Wait(Obstacle):
    """An obstacle that may pass."""


class Unread(Wait):
    """A read that failed though Doris answers. It may never succeed, as when the storage denies a listing."""


class Fail(Obstacle):
    """An obstacle that will not pass, so the resource ends."""


def read(view: View, reading: snapshot.Reading[T]) -> T:
    """A reading's value. Raises Fail for a missing privilege, and Unread for any other failure."""
    found = view.read(reading)
    if not isinstance(found, snapshot.Unreadable):
        return found
    if found.missing_privilege:
        fix = "Backups and restores need ADMIN_PRIV: grant it to the user in the cluster's authSecret or adminUser."
        raise Fail(Reason.MISSING_PRIVILEGE, f"Doris refuses: {found.message}. {fix}")
    raise Unread(Reason.DORIS_UNAVAILABLE, f"Doris cannot be read: {found.message}")


def read_all(view: View, readings: list[snapshot.Reading[T]]) -> list[T]:
    """The values of several readings. They are asked for together, which takes one more plan and not one each."""
    for reading in readings:
        view.read(reading)
    return [read(view, reading) for reading in readings]


def require_doris(view: View) -> snapshot.Doris:
    """Doris, if it is known. Raises Wait if it is not."""
    if view.doris is None:
        raise Wait(Reason.DORIS_UNAVAILABLE, view.unknown.message if view.unknown else "Doris cannot be read.")
    return view.doris
