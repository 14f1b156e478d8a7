"""What a client of the simulated Doris can meet.

SimulatedError
├── Unreachable    nothing listens there, or the connection has ended
│   ├── Hung       the peer accepts and never answers
│   └── ReplyLost  the statement ran, and the connection broke before the answer
├── SqlError       Doris answered with an error
└── JournalError   the journal's group service did
"""

ACCESS_DENIED = 1045
STATEMENT_FAILED = 1105
PRIVILEGE_MISSING = 1227


class SimulatedError(Exception):
    pass


class Unreachable(SimulatedError):
    pass


class Hung(Unreachable):
    pass


class ReplyLost(Unreachable):
    pass


class SqlError(SimulatedError):
    def __init__(self, code: int, message: str) -> None:
        super().__init__(code, message)
        self.code = code
        self.message = message


class JournalError(SimulatedError):
    def __init__(self, message: str, reason: str) -> None:
        super().__init__(message, reason)
        self.message = message
        self.reason = reason


def refusal(detail: str, code: int = STATEMENT_FAILED) -> SqlError:
    """Return a failed statement in Doris's wrapping."""
    return SqlError(code, f"errCode = 2, detailMessage = {detail}")
