"""The files of `sql/`: everything that can be sent to Doris."""

import functools
import string
from pathlib import Path

PACKAGE = Path(__file__).resolve().parent
DIRECTORY = PACKAGE / "sql" if (PACKAGE / "sql").is_dir() else PACKAGE.parents[1] / "sql"


def render(template: str, /, **quoted: str) -> str:
    """Fill `sql/<template>.sql` with values that are already quoted. They are not searched for placeholders."""
    return _load(template).substitute(quoted)


@functools.cache
def _load(template: str) -> string.Template:
    lines = (line.strip() for line in (DIRECTORY / f"{template}.sql").read_text(encoding="utf-8-sig").splitlines())
    return string.Template(" ".join(line for line in lines if line and not line.startswith("--")))
