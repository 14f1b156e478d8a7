"""Loads a command's modules with as little memory and CPU as its libraries allow."""

import contextlib
import ctypes
import gc
import sys
import warnings
from collections.abc import Iterator

_OPTIONAL = (
    # PyMySQL's, for logins that Doris does not have.
    "cryptography",
    # httpx's, for its command line and for async.
    *("httpx._main", "anyio", "trio"),
    # Those of requests, which the `kubernetes` library asks only for JSON.
    *("charset_normalizer", "chardet"),
    # shutil's and zipfile's, for archives that nothing here opens.
    *("bz2", "lzma"),
)
_YOUNG_OBJECTS = 5_000
"""Python's 700 would collect several times in each answer of the API server."""
_ROUNDS_SKIPPED = 0
"""Between collections of older objects. Python's 10 of such long rounds would keep dead snapshots for hours.

A large fleet is still not walked often: Python walks the oldest only once they have grown by a quarter.
"""
_M_ARENA_MAX = -8


@contextlib.contextmanager
def importing() -> Iterator[None]:
    """What is imported inside does without its optional parts, and is never walked by the garbage collector."""
    # glibc gives threads heaps of their own. Python runs one thread at a time, so those only hold on to freed memory.
    if sys.platform == "linux" and (set_allocator_option := getattr(ctypes.CDLL(None), "mallopt", None)):
        set_allocator_option(_M_ARENA_MAX, 1)
    hidden = [name for name in _OPTIONAL if name not in sys.modules]
    sys.modules.update(dict.fromkeys(hidden))  # type: ignore[arg-type]
    gc.disable()
    warnings.filterwarnings("ignore", "Unable to find acceptable character detection dependency")
    try:
        yield
    finally:
        for name in hidden:
            del sys.modules[name]
        gc.freeze()
        gc.set_threshold(_YOUNG_OBJECTS, _ROUNDS_SKIPPED, _ROUNDS_SKIPPED)
        gc.enable()
