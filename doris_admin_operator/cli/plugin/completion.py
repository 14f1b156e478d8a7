"""`kubectl_complete-doris`, which kubectl runs with the words typed so far."""

import sys

import click
from click import shell_completion

from doris_admin_operator.cli import full_disk
from doris_admin_operator.cli.plugin import commands, options, output

_FILES, _NO_FILES = ":0", ":4"


@full_disk.reported()
def main() -> None:
    """Prints the words that may come next, and last whether the shell should offer file names too."""
    *typed, incomplete = sys.argv[1:] or [""]
    completer = shell_completion.ShellComplete(commands.doris, {}, "kubectl-doris", "")
    items = completer.get_completions(options.for_click(typed), incomplete)
    for item in (item for item in items if item.type == "plain"):
        click.echo(output.plain(f"{item.value}\t{item.help}" if item.help else item.value))
    click.echo(_NO_FILES if all(item.type == "plain" for item in items) else _FILES)
