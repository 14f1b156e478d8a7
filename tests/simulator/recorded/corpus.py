"""The recorded replies of a real FE, with its hosts renamed to those of a `Deployment`."""

import dataclasses
import datetime
import functools
import json
import re
from pathlib import Path

import pytest

from tests.api.samples import SHARED

FOLDER = SHARED / "corpus" / "doris-fe"
needs_corpus = pytest.mark.skipif(not FOLDER.is_dir(), reason="the replies of a real FE are not in ../shared")
# The recordings kept here have the same format and the same FE. They show reads that the others lack.
PATHS = {path.stem: path for folder in (FOLDER, Path(__file__).parent) for path in sorted(folder.glob("*.json"))}
# Dynamic partitions are named for the day.
RECORDED_AT = datetime.datetime(2026, 12, 29, 11, tzinfo=datetime.UTC)
_TAGS_RECORDED_AT = datetime.datetime(2026, 12, 31, 8, tzinfo=datetime.UTC)

_HOST = re.compile(r"[a-d]-([fb]e-\d+)\.[a-d]-[fb]e-internal\.default\.svc\.cluster\.local")


@dataclasses.dataclass(frozen=True)
class Entry:
    recording: str
    index: int
    state: str
    user: str
    statement: str
    asked: str | None = None
    columns: list | None = None
    rows: list | None = None
    error: dict | None = None
    no_reply: str | None = None

    def __str__(self):
        return f"{self.recording}[{self.index}] {self.statement[:120]}"

    @property
    def node(self):
        return self.asked and self.asked.partition("-")[2]

    def dicts(self):
        return [dict(zip(self.columns, row, strict=True)) for row in self.rows]


@functools.cache
def entries(recording):
    listed = json.loads(_HOST.sub(r"\1.doris", PATHS[recording].read_text(encoding="utf-8")))
    return [Entry(recording, index, **entry) for index, entry in enumerate(listed)]


def recorded_at(recording):
    return _TAGS_RECORDED_AT if recording.startswith("tags-") else RECORDED_AT
