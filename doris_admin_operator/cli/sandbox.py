"""`doris-admin-operator sandbox`. Its imports wait until it runs, since they need the `sandbox` extra."""

import contextlib
import importlib.util
import signal
import tempfile
from collections.abc import Iterator
from pathlib import Path

import click

_EXTRA_MODULES = ("aiohttp", "filelock", "mysql_mimic", "rattler")
_PACKAGE = Path(__file__).parent
_EXAMPLES = _PACKAGE / "examples" if (_PACKAGE / "examples").is_dir() else _PACKAGE.parents[1] / "examples"
_DEFAULT_EXAMPLE = "doriscluster"
_SPEEDS = (1, 50)
_STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
_INTERRUPTED = 130


@click.command("sandbox")
@click.option(
    "--dir",
    "directory",
    type=click.Path(file_okay=False, path_type=Path),
    help="Write kubeconfig and logs here, and keep them.  [default: a temporary directory]",
)
@click.option("--no-operator", is_flag=True, help="Do not start the operator, so that you can run your own.")
@click.option("--empty", is_flag=True, help="Do not apply an example cluster.")
@click.option("--example", metavar="NAME", help=f"The file of examples/ to apply.  [default: {_DEFAULT_EXAMPLE}]")
@click.option("--demo", is_flag=True, help="Play a scale-in, a refused edit and the audit trail, then exit.")
@click.option("--speed", type=float, default=10, metavar="N", help="Run Doris's clock N times faster, from 1 to 50.")
def command(
    directory: Path | None, no_operator: bool, empty: bool, example: str | None, demo: bool, speed: float
) -> None:
    """Try the operator on this machine: a real Kubernetes control plane, stand-in nodes and a simulated Doris."""
    if not _SPEEDS[0] <= speed <= _SPEEDS[1]:
        raise click.BadParameter(f"{speed:g} is not from {_SPEEDS[0]} to {_SPEEDS[1]}.", param_hint="--speed")
    if demo and (no_operator or empty or example):
        raise click.UsageError("--demo needs the operator and its own example: drop --no-operator, --empty, --example.")
    if empty and example:
        raise click.UsageError("--empty applies no example: drop it, or --example.")
    manifest = None if empty else _find_example(example or _DEFAULT_EXAMPLE)
    if missing := [name for name in _EXTRA_MODULES if importlib.util.find_spec(name) is None]:
        raise click.ClickException(
            f"The sandbox needs its extra ({', '.join(missing)} not found). "
            "In a checkout: pip install '.[sandbox]'. From a wheel or a URL, add [sandbox] to its name."
        )

    from doris_admin_operator.cli import demo as demonstration
    from doris_admin_operator.cli import playground
    from doris_admin_operator.sandbox.errors import SandboxError

    try:
        with _interruptible(), contextlib.ExitStack() as stack:
            where = (
                directory.expanduser()
                if directory
                else Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="doris-sandbox-")))
            )
            click.echo("Starting etcd, kube-apiserver and kube-controller-manager, with stand-in nodes...")
            ground = stack.enter_context(playground.start(where, speed, manifest, with_operator=not no_operator))
            if demo:
                demonstration.play(ground)
            else:
                ground.serve()
    except SandboxError as error:
        raise click.ClickException(str(error)) from error
    except KeyboardInterrupt:
        click.echo("\nThe sandbox has stopped.", err=True)
        if demo:
            raise SystemExit(_INTERRUPTED) from None


def _find_example(name: str) -> Path:
    examples = {path.stem: path for path in sorted(_EXAMPLES.glob("*.yaml"))}
    if found := examples.get(name.removeprefix("examples/").removesuffix(".yaml")):
        return found
    raise click.BadParameter(f"{name!r} is not one of {', '.join(examples)}.", param_hint="--example")


@contextlib.contextmanager
def _interruptible() -> Iterator[None]:
    """Makes each signal that asks for a stop act as Ctrl-C. A second one does not cut the clean-up short."""

    def interrupt(*_: object) -> None:
        for each in previous:
            signal.signal(each, signal.SIG_IGN)
        raise KeyboardInterrupt

    under_nohup = signal.getsignal(signal.SIGHUP) == signal.SIG_IGN
    previous = {each: signal.getsignal(each) for each in _STOP_SIGNALS if not (each == signal.SIGHUP and under_nohup)}
    for each in previous:
        signal.signal(each, interrupt)
    try:
        yield
    finally:
        for each, handler in previous.items():
            signal.signal(each, handler)
