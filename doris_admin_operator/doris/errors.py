"""What can go wrong on the way to Doris. No message holds a secret.

DorisError
├── Unsendable           a value cannot be written in Doris's SQL, so no statement was built
├── Unreachable          nothing was sent
├── LoginRefused         nothing was sent: wrong user or password
├── ReplyLost            the request left, and may or may not have had its effect
├── Refused              Doris answered with an error
│   ├── MissingPrivilege
│   └── NoMaster
└── Malformed            Doris answered, but not with what was asked for
"""

from collections.abc import Callable


class DorisError(Exception):
    def __init__(self, message: str, *, timed_out: bool = False) -> None:
        super().__init__(message)
        self.timed_out = timed_out

    def reword(self, change: Callable[[str], str]) -> None:
        """Change the message in place, so that no traceback keeps the old one."""
        self.args = (change(str(self)),)


class Unsendable(DorisError):
    pass


class Unreachable(DorisError):
    pass


class LoginRefused(DorisError):
    pass


class ReplyLost(DorisError):
    pass


class Refused(DorisError):
    """Doris answered with an error. `code` is MySQL's error number, or the HTTP status."""

    def __init__(self, message: str, code: int = 1105) -> None:
        super().__init__(message)
        self.code = code


class MissingPrivilege(Refused):
    """The user lacks a privilege. `privilege` is one that would do, as GRANT spells it."""

    def __init__(self, message: str, privilege: str = "ADMIN_PRIV", code: int = 1105) -> None:
        super().__init__(message, code)
        self.privilege = privilege


class NoMaster(Refused):
    pass


class Malformed(DorisError):
    pass
