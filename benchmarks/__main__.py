"""The command."""

import compileall
import contextlib
import resource
import sys
import tempfile
import time
from collections.abc import Callable, Collection, Iterator
from pathlib import Path

import click

import doris_admin_operator
from benchmarks import bench, comparison, figures, fleet, footprint, latency, outage, soak, upgrade, users
from doris_admin_operator.sandbox.errors import SandboxError

# Each line gets a sandbox. Its rows run in this order, since each leaves more behind than the one before.
SESSIONS = (
    (footprint.clusters, latency.restart, footprint.rest, latency.edit, latency.drain, footprint.unrelated),
    (footprint.backends,),
    (users.users,),
    (latency.status, outage.outage),
    (fleet.fleet,),
    (soak.soak,),
)
ROWS = ["compare", "upgrade", *(row.__name__ for session in SESSIONS for row in session)]
_ONLY_BY_NAME = ("fleet", "soak")
_RELEASED = "4db192a"
_FULL = bench.Size()


def measure(
    names: Collection[str], size: bench.Size, directory: Path, against: str = _RELEASED, apache: Path | None = None
) -> Iterator[figures.Figure]:
    if "compare" in names:
        yield from comparison.compare(directory / "compare", size, against, apache)
    if "upgrade" in names:
        yield from upgrade.upgrade()
    for number, session in enumerate(SESSIONS):
        if rows := [row for row in session if row.__name__ in names]:
            with bench.opened(directory / str(number), size) as opened:
                for row in rows:
                    started = time.monotonic()
                    yield from row(opened)
                    click.echo(f"({row.__name__} took {time.monotonic() - started:.0f} s)", err=True)


def _size(name: str, least: int, description: str) -> Callable:
    return click.option(f"--{name}", type=click.IntRange(least), default=getattr(_FULL, name), help=description)


@click.command(context_settings={"show_default": True})
@click.argument("rows", nargs=-1, type=click.Choice(ROWS))
@_size("clusters", 5, "In most rows.")
@_size("compared", 1, "The clusters of `compare`.")
@_size("fleet", 1, "The clusters of `fleet`.")
@_size("backends", 4, "In one cluster.")
@_size("unrelated", 1, "Of each kind.")
@_size("users", 1, "In one cluster.")
@_size("minutes", 1, "Of `soak`.")
@_size("turns", 6, "The edits and faults of `soak`.")
@click.option("--against", metavar="REVISION", default=_RELEASED, help="The revision that `compare` also runs.")
@click.option(
    "--apache", type=click.Path(exists=True, dir_okay=False, path_type=Path), help="Its program, for `compare`."
)
@click.option("--dir", "directory", type=click.Path(file_okay=False, path_type=Path), help="Keep the logs there.")
def main(rows: tuple[str, ...], against: str, apache: Path | None, directory: Path | None, **sizes: int) -> None:
    """Measure the rows that are named, or all but `fleet` and `soak`. Exits with 1 if a target is missed."""
    # Each simulated process listens on sockets of its own.
    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    # As pip does when it installs, so that no start pays for compiling.
    compileall.compile_dir(Path(doris_admin_operator.__file__).parent, quiet=1)
    missed, names = False, rows or [row for row in ROWS if row not in _ONLY_BY_NAME]
    click.echo(figures.HEADING.line())
    with contextlib.nullcontext(directory) if directory else tempfile.TemporaryDirectory() as where:
        try:
            for figure in measure(names, bench.Size(**sizes), Path(where), against, apache and apache.resolve()):
                click.echo(figure.line())
                missed |= figure.met is False
        except SandboxError as error:
            raise click.ClickException(str(error)) from None
    sys.exit(missed)


if __name__ == "__main__":
    main(prog_name="python -m benchmarks")
