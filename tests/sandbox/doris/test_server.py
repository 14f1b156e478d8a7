import asyncio
import datetime
import ipaddress
import os
import ssl
import threading
import time

import httpx
import pymysql
import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from doris_admin_operator.sandbox.doris.deployment import Deployment
from doris_admin_operator.sandbox.doris.servers.server import Server
from doris_admin_operator.sandbox.doris.state.processes import TlsFiles


class Served:
    """A deployment on sockets, whose server runs in another thread."""

    def __init__(self, world):
        self.doris = Deployment(world, network=f"127.{201 + os.getpid() % 50}")
        self.lock = threading.RLock()
        self.server = Server(world, self.lock)
        self.loop = asyncio.new_event_loop()
        self.thread = threading.Thread(target=self.loop.run_forever)

    def run(self, coroutine):
        asyncio.run_coroutine_threadsafe(coroutine, self.loop).result(10)

    def ip(self, node):
        return self.doris.nodes[node].launch.ip

    def connect(self, node="fe-1", user="root", **options):
        return pymysql.connect(host=self.ip(node), port=9030, user=user, **{"read_timeout": 5, **options})

    def get(self, url, **options):
        return httpx.get(url, trust_env=False, **{"verify": False, **options})


@pytest.fixture
def served(world):
    served = Served(world)
    served.thread.start()
    served.run(served.server.sync())
    yield served
    served.run(served.server.close())
    served.run(asyncio.sleep(0.06))
    served.loop.call_soon_threadsafe(served.loop.stop)
    served.thread.join()
    served.loop.close()


def query(connection, sql):
    with connection.cursor(pymysql.cursors.DictCursor) as cursor:
        cursor.execute(sql)
        return list(cursor.fetchall())


def test_the_wire_gives_what_the_model_gives(served):
    served.doris.sql('ALTER SYSTEM ADD OBSERVER "absent:9010"')
    with served.connect() as connection:
        assert query(connection, "CREATE DATABASE `订单`") == []
        for sql in ("SHOW FRONTENDS", "SHOW BACKENDS", "SHOW DATABASES", "SHOW BROKER"):
            assert query(connection, sql) == served.doris.sql(sql, on="fe-1")
        with pytest.raises(pymysql.MySQLError, match=r"1105.*errCode = 2"):
            query(connection, 'ALTER SYSTEM DROP BACKEND "x:1"')
        connection.select_db("订单")
        assert query(connection, "SELECT DATABASE()") == [{"database()": "订单"}]


@pytest.mark.parametrize(("user", "password"), [("u", "wrong"), ("u", ""), ("root", "any"), ("nobody", "right")])
def test_a_bad_login_is_1045(served, user, password):
    served.doris.sql("CREATE USER u IDENTIFIED BY 'right'")
    served.connect(user="u", password="right").close()
    with pytest.raises(pymysql.OperationalError, match="1045"):
        served.connect(user=user, password=password)


def test_a_closed_connection_is_no_longer_counted(served, world):
    with served.connect():
        assert world.open_connections == 1
    deadline = time.monotonic() + 5
    while world.open_connections and time.monotonic() < deadline:
        time.sleep(0.01)
    assert world.open_connections == 0


def test_ports_close_and_open_with_their_process(served, world):
    with served.connect() as connection:
        served.doris.restart("fe-1")
        served.run(served.server.sync())
        with pytest.raises(pymysql.OperationalError):
            query(connection, "SELECT 1")
    with pytest.raises(httpx.ConnectError):
        served.get(f"http://{served.ip('fe-1')}:8030/api/health")
    world.advance(60)
    served.run(served.server.sync())
    served.connect().close()
    health = served.get(f"http://{served.ip('fe-1')}:8030/api/health").json()
    assert health["data"] == {"online_backend_num": 3, "total_backend_num": 3}
    assert "wal_total_count 0" in served.get(f"http://{served.ip('be-0')}:8060/brpc_metrics").text


def test_a_hung_frontend_accepts_and_never_answers(served, world):
    world.hang(served.doris.nodes["fe-1"])
    with pytest.raises(pymysql.OperationalError, match="timed out"):
        served.connect(read_timeout=0.1)
    with pytest.raises(httpx.ReadTimeout):
        served.get(f"http://{served.ip('fe-1')}:8030/api/health", timeout=httpx.Timeout(5, read=0.1))


def test_a_lost_reply_breaks_the_connection_after_the_statement_ran(served, world):
    world.faults.lose_reply_to.append("CREATE DATABASE")
    with served.connect() as connection, pytest.raises(pymysql.OperationalError, match="2013"):
        query(connection, "CREATE DATABASE made")
    assert "made" in served.doris.cluster.catalog.databases


def self_signed(directory, ip):
    key = ec.generate_private_key(ec.SECP256R1())
    name = x509.Name.from_rfc4514_string("CN=doris")
    now, day = datetime.datetime.now(datetime.UTC), datetime.timedelta(days=1)
    certificate = (
        x509.CertificateBuilder(name, name, key.public_key(), 1, now - day, now + day)
        .add_extension(x509.SubjectAlternativeName([x509.IPAddress(ipaddress.ip_address(ip))]), critical=False)
        .sign(key, hashes.SHA256())
    )
    pem = serialization.Encoding.PEM
    (directory / "tls.crt").write_bytes(certificate.public_bytes(pem))
    (directory / "tls.key").write_bytes(
        key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    )
    return TlsFiles(str(directory / "tls.crt"), str(directory / "tls.key"))


def test_tls_covers_sql_and_http_and_can_demand_a_client_certificate(served, world, tmp_path):
    ip = served.ip("fe-1")
    files = self_signed(tmp_path, ip)
    conf = dict.fromkeys(("enable_ssl", "enable_https", "ssl_force_client_auth"), "true")
    served.doris.restart("fe-1", conf=conf, tls=files)
    world.advance(60)
    served.run(served.server.sync())
    context = ssl.create_default_context(cafile=files.cert)
    redirected = served.get(f"http://{ip}:8030/api/health", verify=context, follow_redirects=True)
    assert (str(redirected.url), redirected.json()["code"]) == (f"https://{ip}:8050/api/health", 0)
    with pytest.raises(pymysql.OperationalError):
        served.connect(ssl=context)
    context.load_cert_chain(files.cert, files.key)
    for _ in range(20):
        with served.connect(ssl=context) as connection:
            assert query(connection, "SELECT 1") == [{"1": "1"}]


def test_a_process_off_loopback_is_never_served(served, world):
    process = served.doris.restart("be-0", ip="192.0.2.1")
    world.advance(10)
    served.run(served.server.sync())
    assert "not a loopback address" in process.exit_reason
