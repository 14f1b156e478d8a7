"""The one error that the sandbox raises for a person to read."""


class SandboxError(Exception):
    """The sandbox cannot start or go on. The message says why, and what to do."""
