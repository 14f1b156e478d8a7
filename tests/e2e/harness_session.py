"""One sandbox process for a whole test run, however many workers it has.

The controller holds `session.lock`. The first worker that needs the sandbox starts it. The sandbox holds `server.lock`,
and ends when it can take `session.lock`: when the run is over, or its controller was killed.
"""

import contextlib
import os
import shutil
import subprocess
import sys
import tempfile
from multiprocessing import connection
from pathlib import Path

import cloudpickle
import filelock

ROOT = Path(__file__).parents[2]
SPEED = 20
_DIRECTORY_VARIABLE = "DORIS_E2E_DIRECTORY"


def open_session(keep_logs_in):
    """For the controller. Closing the result stops the sandbox, if one was started, and removes its files."""
    stack = contextlib.ExitStack()
    directory = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="doris-e2e-")))
    os.environ[_DIRECTORY_VARIABLE] = str(directory)
    stack.callback(_collect, directory, keep_logs_in)
    stack.enter_context(filelock.FileLock(directory / "session.lock"))
    return stack


def _collect(directory, keep_logs_in):
    with filelock.FileLock(directory / "server.lock"):
        if keep_logs_in:
            Path(keep_logs_in).mkdir(parents=True, exist_ok=True)
            for log in directory.rglob("*.log"):
                shutil.copy(log, keep_logs_in)


class Remote:
    """A worker's line to the sandbox process."""

    def __init__(self):
        self.directory = Path(os.environ[_DIRECTORY_VARIABLE])
        self.log = self.directory / "sandbox.log"
        self._address = self.directory / "control.sock"
        with filelock.FileLock(self.directory / "start.lock"):
            if not self.log.exists():
                self._start()
        if not self._address.exists():
            raise RuntimeError(f"The sandbox did not start:\n{self.log.read_text()}")

    def call(self, function):
        """Runs `function(host)` in the sandbox process, and returns or raises a copy of what it did."""
        with connection.Client(str(self._address)) as line:
            line.send_bytes(cloudpickle.dumps(function))
            succeeded, outcome = line.recv()
        if succeeded:
            return outcome
        raise outcome

    def _start(self):
        command = [sys.executable, "-m", "tests.e2e.harness_host", str(self.directory)]
        with self.log.open("wb") as log:
            self._process = subprocess.Popen(
                command, cwd=ROOT, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=log, start_new_session=True
            )
        with self._process.stdout as announcements:
            announcements.readline()
