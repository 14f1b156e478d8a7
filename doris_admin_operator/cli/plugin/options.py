"""The options that commands share. As with kubectl, those that choose a cluster go before or after the command."""

import contextlib
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any, TypeVar

import click

from doris_admin_operator.cli.plugin import completion
from doris_admin_operator.cli.plugin.failure import Failure

if TYPE_CHECKING:
    from doris_admin_operator.cli.plugin.connection import Connection

F = TypeVar("F", bound=Callable[..., Any])


def _keep(context: click.Context, parameter: click.Parameter, value: str | None) -> None:
    if value:
        context.meta[str(parameter.name)] = value


def kubernetes(command: F) -> F:
    def option(*flags: str, **details: Any) -> Callable[[F], F]:
        return click.option(*flags, expose_value=False, is_eager=True, callback=_keep, **details)

    for add in (
        option("--cluster-domain", metavar="NAME", help="The DNS domain of pods, if it is not cluster.local."),
        option("--kubeconfig", type=click.Path(dir_okay=False), help="In place of KUBECONFIG or ~/.kube/config."),
        option("--context", metavar="NAME", shell_complete=completion.contexts, help="A context of the kubeconfig."),
        option("-n", "--namespace", metavar="NAME", shell_complete=completion.namespaces, help="The namespace."),
    ):
        command = add(command)
    return command


def cluster(*, required: bool) -> Callable[[F], F]:
    return click.argument("cluster", required=required, shell_complete=completion.clusters)


output_form = click.option("-o", "--output", "form", type=click.Choice(["json", "yaml"]), help="Print as data.")
filenames = click.option(
    "-f",
    "--filename",
    "paths",
    multiple=True,
    required=True,
    type=click.Path(allow_dash=True, readable=False),
    help="A file, a directory, or - for standard input. Repeatable.",
)
recursive = click.option("-R", "--recursive", is_flag=True, help="Read directories at any depth.")
confirmed = click.option("-y", "--yes", "confirmed", is_flag=True, help="Do not ask.")


def edit(command: F) -> F:
    dry_run = click.option("--dry-run", is_flag=True, help="Change nothing, and print the plan of this edit.")
    return dry_run(output_form(kubernetes(command)))


@contextlib.contextmanager
def connected(failure_code: int = 1) -> Iterator["Connection"]:
    """Whatever goes wrong in the block ends the command with one line and that exit code."""
    from doris_admin_operator.cli.plugin import connection

    try:
        with connection.explained():
            yield connection.Connection.chosen_by(click.get_current_context().meta)
    except Failure as failure:
        raise Failure(failure.message, failure_code) from None
