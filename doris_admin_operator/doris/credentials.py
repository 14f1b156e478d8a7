"""A Doris login."""

from dataclasses import dataclass, field

from doris_admin_operator.doris import errors


@dataclass(frozen=True, slots=True)
class Credentials:
    user: str
    password: str = field(default="", repr=False)


def encoded(login: str) -> bytes:
    """As UTF-8. Raises LoginRefused for half of a surrogate pair, which has no such form."""
    if any("\ud800" <= character <= "\udfff" for character in login):
        raise errors.LoginRefused("the user name or the password is not UTF-8 text")
    return login.encode()
