"""How long a pod is given to stop."""

from collections.abc import Mapping

from doris_admin_operator.api.cluster.groups import Role

_FE_GRACE_SECONDS = 330
_BACKEND_GRACE_SECONDS = 200
_QUERY_WAIT = "grace_shutdown_wait_seconds"
# A stopping backend waits for its queries, and then for a fixed time more. These are Doris's defaults.
_STOP_PHASES = {_QUERY_WAIT: 120, "grace_shutdown_post_delay_seconds": 30}
# It looks for the signal every 3 s, and the stop script for its exit every 2 s.
_STOP_MARGIN_SECONDS = 15


def grace_seconds(role: Role, settings: Mapping[str, str]) -> int | None:
    """The grace period that a role needs with these .conf settings. None where Kubernetes's default will do."""
    if role is Role.FE:
        return _seconds(settings, _QUERY_WAIT) or _FE_GRACE_SECONDS
    if role not in (Role.BE, Role.CN, Role.COMPUTE):
        return None
    written = {key: seconds for key in _STOP_PHASES if (seconds := _seconds(settings, key)) is not None}
    return sum((_STOP_PHASES | written).values()) + _STOP_MARGIN_SECONDS if written else _BACKEND_GRACE_SECONDS


def _seconds(settings: Mapping[str, str], key: str) -> int | None:
    written = settings.get(key) or ""
    return int(written) if written.isascii() and written.isdigit() and len(written) < 10 else None
