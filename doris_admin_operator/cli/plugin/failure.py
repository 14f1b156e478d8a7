"""How a command fails: with one line on stderr, as kubectl does."""

from typing import IO, Any

import click

from doris_admin_operator.cli.plugin import output


class Failure(click.ClickException):
    def __init__(self, message: str, exit_code: int = 1) -> None:
        super().__init__(message)
        self.exit_code = exit_code  # type: ignore[misc]

    def show(self, file: IO[Any] | None = None) -> None:
        click.echo(f"error: {output.plain(self.message)}", err=True)
