"""The values of a Secret."""

import base64
import contextlib

from doris_admin_operator.api import kinds


class NoCredentials(Exception):
    """A login cannot be had. The message says what to correct, and holds no secret."""


class NotText(NoCredentials):
    pass


def raw(secret: kinds.Object, key: str) -> bytes | None:
    """A value as the entry scripts read it, which is without final line feeds."""
    encoded = (secret.get("data") or {}).get(key)
    return None if encoded is None else base64.b64decode(encoded).rstrip(b"\n")


def text(secret: kinds.Object, key: str) -> str | None:
    """A value as text. Raises NotText, which says nothing of the value."""
    value = raw(secret, key)
    with contextlib.suppress(UnicodeDecodeError):
        return None if value is None else value.decode()
    raise NotText(f"Key `{key}` of Secret {secret['metadata']['name']} is not UTF-8 text. Store it as UTF-8.")
