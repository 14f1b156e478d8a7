import importlib.util
import signal
import subprocess
import sys

import psutil
import pytest
from click import testing

from doris_admin_operator.cli import sandbox
from doris_admin_operator.sandbox import client

COMMAND = [sys.executable, "-m", "doris_admin_operator.cli.operator", "sandbox"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--example", "nope"], "'nope' is not one of"),
        (["--speed", "0"], "0 is not from 1 to 50"),
        (["--speed", "nan"], "nan is not from 1 to 50"),
        (["--demo", "--no-operator"], "--demo needs the operator"),
        (["--empty", "--example", "disaggregated"], "--empty applies no example"),
    ],
)
def test_bad_options_are_refused_before_anything_starts(arguments, message):
    result = testing.CliRunner().invoke(sandbox.command, arguments)
    assert (result.exit_code, message in result.output) == (2, True)


def test_without_its_extra_the_sandbox_says_how_to_install_it(monkeypatch):
    monkeypatch.setattr(importlib.util, "find_spec", lambda name: None)
    result = testing.CliRunner().invoke(sandbox.command)
    assert (result.exit_code, "pip install '.[sandbox]'" in result.output) == (1, True)


def test_the_sandbox_keeps_its_directory_to_itself_and_leaves_no_process_after_ctrl_c(tmp_path):
    directory = tmp_path / "my sandbox"
    command = [*COMMAND, "--dir", directory, "--no-operator", "--empty"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            instructions = "".join(
                iter(lambda: process.stdout.readline() or "Ctrl-C stops it.\n", "Ctrl-C stops it.\n")
            )
            assert f"export KUBECONFIG='{directory}/kubeconfig'" in instructions
            assert "No resources found" in client.Client(directory / "kubeconfig").kubectl("get", "dcr").stderr
            second = testing.CliRunner().invoke(sandbox.command, ["--dir", str(directory)])
            assert "Another sandbox runs in" in second.output
            children = psutil.Process(process.pid).children(recursive=True)
        finally:
            process.send_signal(signal.SIGINT)
    assert process.returncode == 0
    assert children
    assert [child for child in children if child.is_running()] == []


def test_the_demo_drains_refuses_and_shows_the_audit_trail():
    result = subprocess.run([*COMMAND, "--demo", "--speed", "20"], capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
    for expected in (
        "Draining: ",
        "Held by replicas_fit",
        "ALTER SYSTEM DECOMMISSION BACKEND",
        "counted 0 tablets lost",
    ):
        assert expected in result.stdout
