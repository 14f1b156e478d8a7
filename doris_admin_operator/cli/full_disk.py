"""Ends a command whose output cannot be stored with one line, not a traceback."""

import contextlib
import errno
import os
import sys
from collections.abc import Iterator

import click

EXIT_CODE = 2
"""Not 1, which is a verdict of `plan` and `validate`."""

_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


@contextlib.contextmanager
def reported() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        if error.errno not in _NO_ROOM:
            raise
        with contextlib.suppress(OSError):
            click.echo(f"error: cannot write {error.filename or 'the output'}: {error.strerror}", err=True)
        _drop_unwritten()
        sys.exit(EXIT_CODE)


def _drop_unwritten() -> None:
    """Drops output that could not be written. Python would try it again as it exits, and complain."""
    for stream in filter(None, (sys.stdout, sys.stderr)):
        try:
            stream.flush()
        except OSError:
            nowhere = os.open(os.devnull, os.O_WRONLY)
            os.dup2(nowhere, stream.fileno())
            os.close(nowhere)
