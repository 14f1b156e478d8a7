"""Loopback servers that follow a test's script byte by byte, so that they can misbehave."""

import contextlib
import datetime
import socket
import ssl
import struct
import threading
import time

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from pymysql.constants import CLIENT

OK = b"\0\0\0\2\0\0\0"
END = b"\xfe\0\0\2\0"


class Peer:
    """The server's end of one connection."""

    def __init__(self, connected):
        self.socket = connected
        self._sequence = 0

    def start_tls(self, context):
        self.socket = context.wrap_socket(self.socket, server_side=True)

    def send(self, *payloads):
        for payload in payloads:
            self.socket.sendall(len(payload).to_bytes(3, "little") + bytes([self._sequence]) + payload)
            self._sequence += 1

    def receive(self):
        header = self._exactly(4)
        self._sequence = header[3] + 1
        return self._exactly(int.from_bytes(header[:3], "little"))

    def greet(self, tls=None):
        """Returns the client's login packet."""
        flags = CLIENT.PROTOCOL_41 | CLIENT.SECURE_CONNECTION | CLIENT.PLUGIN_AUTH | (CLIENT.SSL if tls else 0)
        status = struct.pack("<HBHHB", flags & 0xFFFF, 33, 2, flags >> 16, 21)
        salt = b"s" * 12 + b"\0"
        self.send(b"\n5.7.99\0\1\0\0\0saltsalt\0" + status + bytes(10) + salt + b"mysql_native_password\0")
        if tls:
            self.receive()
            self.start_tls(tls)
        return self.receive()

    def log_in(self, tls=None):
        self.greet(tls)
        self.send(OK)

    def refuse(self, code, message):
        self.send(b"\xff" + struct.pack("<H", code) + b"#HY000" + message.encode())

    def answer(self, column, cells):
        definition = b"\3def\0\0\0" + _text(column) + b"\0\x0c" + struct.pack("<HIBHBH", 33, 255, 253, 0, 0, 0)
        self.send(b"\1", definition, END, *map(_text, cells), END)

    def http_request(self):
        request = b""
        while not request.endswith(b"\r\n\r\n"):
            request += self._exactly(1)
        return request.decode()

    def hang(self):
        while self.socket.recv(4096):
            pass

    def trickle(self, opening):
        self.socket.sendall(opening)
        while True:
            self.socket.sendall(b"x")
            time.sleep(0.02)

    def _exactly(self, count):
        data = b""
        while len(data) < count:
            chunk = self.socket.recv(count - len(data))
            if not chunk:
                raise ConnectionError
            data += chunk
        return data


def _text(value):
    return b"\xfb" if value is None else bytes([len(value.encode())]) + value.encode()


@contextlib.contextmanager
def serving(script):
    """Yields the port. The script runs for one connection, and must have ended when the block does."""

    def serve():
        peer = Peer(listener.accept()[0])
        with contextlib.suppress(OSError):
            script(peer)
        peer.socket.close()

    with socket.create_server(("127.0.0.1", 0)) as listener:
        thread = threading.Thread(target=serve, daemon=True)
        thread.start()
        yield listener.getsockname()[1]
        thread.join(20)
        assert not thread.is_alive(), "the client left its connection open"


def self_signed(name):
    """A certificate and its key, as PEM."""
    key = ec.generate_private_key(ec.SECP256R1())
    subject = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, name)])
    now, day = datetime.datetime.now(datetime.UTC), datetime.timedelta(days=1)
    certificate = (
        x509.CertificateBuilder(subject, subject, key.public_key(), 1, now - day, now + day)
        .add_extension(x509.SubjectAlternativeName([x509.DNSName(name)]), critical=False)
        .sign(key, hashes.SHA256())
    )
    pem = serialization.Encoding.PEM
    key_pem = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    return certificate.public_bytes(pem).decode(), key_pem.decode()


def server_context(directory, certificate, key, client_ca=None):
    (directory / "server.pem").write_text(certificate + key)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(directory / "server.pem")
    if client_ca:
        context.verify_mode = ssl.CERT_REQUIRED
        context.load_verify_locations(cadata=client_ca)
    return context
