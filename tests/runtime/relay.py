"""A loopback TCP relay in front of the test's API server, whose connections can go silent."""

import contextlib
import socket
import threading
import urllib.parse


class Relay:
    def __init__(self, control_plane, directory, kubeconfig=None):
        server = control_plane.client.server
        self._target = ("127.0.0.1", urllib.parse.urlsplit(server).port)
        self._listener = socket.create_server(("127.0.0.1", 0))
        self._sockets = [self._listener]
        self._silenced = threading.Event()
        self.kubeconfig = directory / "relayed-kubeconfig"
        relayed = f"https://127.0.0.1:{self._listener.getsockname()[1]}"
        self.kubeconfig.write_text((kubeconfig or control_plane.kubeconfig).read_text().replace(server, relayed))
        threading.Thread(target=self._accept, daemon=True).start()

    def silence(self):
        """Open connections, and new ones until `mend`, swallow everything and never close."""
        self._silenced.set()

    def mend(self):
        self._silenced = threading.Event()

    def close(self):
        for each in self._sockets:
            with contextlib.suppress(OSError):
                each.shutdown(socket.SHUT_RDWR)
            each.close()

    def _accept(self):
        with contextlib.suppress(OSError):
            while True:
                near, far = self._listener.accept()[0], socket.create_connection(self._target)
                self._sockets += [near, far]
                for ends in ((near, far), (far, near)):
                    threading.Thread(target=_pump, args=(*ends, self._silenced), daemon=True).start()


def _pump(source, target, silenced):
    with contextlib.suppress(OSError):
        while data := source.recv(65536):
            if not silenced.is_set():
                target.sendall(data)
        if not silenced.is_set():
            target.shutdown(socket.SHUT_WR)
