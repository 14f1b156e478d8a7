"""The sandbox process of a test run: the control plane, the nodes, Doris and the shared operator."""

import contextlib
import os
import pickle
import sys
import threading
import traceback
from multiprocessing import connection
from pathlib import Path

import filelock

from doris_admin_operator.api import crds
from doris_admin_operator.sandbox import running
from tests.e2e import harness_operator, harness_session


class Host:
    def __init__(self, directory, cleanup):
        definitions = crds.all_crds()
        self.custom_kinds = [crd["spec"]["names"]["kind"] for crd in definitions]
        sandbox = running.Sandbox(directory, speed=harness_session.SPEED, crds=definitions, audit=True)
        self.sandbox = cleanup.enter_context(sandbox)
        self._cleanup = cleanup
        self._starting = threading.Lock()
        self._operator = None
        self._failure = None

    def shared_operator(self):
        """Starts it on the first call. Returns its log, its HTTP address and its process id."""
        with self._starting:
            if self._failure:
                raise self._failure
            if self._operator is None:
                try:
                    self._operator = harness_operator.start_shared(self.sandbox.client, self._cleanup)
                except Exception as error:
                    self._failure = error
                    raise
            assert self._operator.running, f"The shared operator ended:\n{self._operator.last_words()}"
            return self._operator.log, self._operator.url, self._operator.pid

    def serve(self, listener):
        with contextlib.suppress(OSError):
            while True:
                threading.Thread(target=self._answer, args=(listener.accept(),), daemon=True).start()

    def _answer(self, line):
        with line:
            try:
                reply = pickle.dumps((True, pickle.loads(line.recv_bytes())(self)))
            except Exception as error:
                error.add_note(f"In the sandbox process:\n{traceback.format_exc()}")
                reply = pickle.dumps((False, error))
            line.send_bytes(reply)


def main(directory):
    with contextlib.ExitStack() as cleanup:
        cleanup.enter_context(filelock.FileLock(directory / "server.lock"))
        host = Host(directory, cleanup)
        listener = cleanup.enter_context(connection.Listener(str(directory / "control.sock"), backlog=64))
        threading.Thread(target=host.serve, args=(listener,), daemon=True).start()
        print("ready", flush=True)
        os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
        filelock.FileLock(directory / "session.lock").acquire(poll_interval=0.2)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
