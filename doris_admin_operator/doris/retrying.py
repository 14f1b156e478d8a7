"""Brief retries, for reads only."""

from collections.abc import Callable
from typing import TypeVar

import tenacity

from doris_admin_operator.doris import errors

_Result = TypeVar("_Result")


def _worth_retrying(error: BaseException) -> bool:
    # After a timeout, another try would only keep the caller from an FE that answers.
    return isinstance(error, errors.Unreachable | errors.ReplyLost) and not error.timed_out


_RETRY = tenacity.retry_if_exception(_worth_retrying)
_FIRST_PAUSE = 0.05
_STOP = tenacity.stop_after_attempt(2)
_WAIT = tenacity.wait_fixed(2 * _FIRST_PAUSE)


def read(attempt: Callable[[], _Result], pause: Callable[[float], None]) -> _Result:
    # Nearly every read succeeds at once, and is spared the cost of setting up the retries.
    try:
        return attempt()
    except errors.DorisError as error:
        if not _worth_retrying(error):
            raise
    pause(_FIRST_PAUSE)
    return tenacity.Retrying(sleep=pause, stop=_STOP, wait=_WAIT, retry=_RETRY, reraise=True)(attempt)
