"""A Doris login."""

import secrets
import string
from dataclasses import dataclass, field

from doris_admin_operator.doris import errors

_PASSWORD_LENGTH = 32


@dataclass(frozen=True, slots=True)
class Credentials:
    user: str
    password: str = field(default="", repr=False)


def random_password() -> str:
    """A new password of letters and digits, since the images' entry scripts quote nothing."""
    return "".join(secrets.choice(string.ascii_letters + string.digits) for _ in range(_PASSWORD_LENGTH))


def encoded(login: str) -> bytes:
    """The login as UTF-8. Raises LoginRefused for half of a surrogate pair, which has no such form."""
    if any("\ud800" <= character <= "\udfff" for character in login):
        raise errors.LoginRefused("the user name or the password is not UTF-8 text")
    return login.encode()
