"""Times as Kubernetes writes them."""

import datetime
from typing import Literal


def rfc3339(seconds: float, precision: Literal["seconds", "milliseconds", "microseconds"] = "seconds") -> str:
    return datetime.datetime.fromtimestamp(seconds, datetime.UTC).isoformat(timespec=precision).replace("+00:00", "Z")
