"""A group's ports, under the names that Services, monitors and network policies refer to."""

from doris_admin_operator.api.cluster.conf import Conf
from doris_admin_operator.api.cluster.groups import Role
from doris_admin_operator.render import inputs

# A port's name has at most 15 characters.
_SHORT_NAMES = {
    "heartbeat_service_port": "heartbeat-port",
    "brpc_listen_port": "brpc-port",
    "arrow_flight_sql_port": "arrow-flight",
}
_MAIN_KEYS = {Role.FE: "query_port", Role.BROKER: "broker_ipc_port", Role.META_SERVICE: "brpc_listen_port"}


def named(conf: Conf) -> dict[str, int]:
    ports = {name(key): port for key, port in conf.ports.items()}
    if serves_https(conf) and conf.port("https_port") not in ports.values():
        ports["https-port"] = conf.port("https_port")
    return ports


def main(conf: Conf) -> tuple[str, int]:
    """The port that is open for as long as the member lives."""
    key = _MAIN_KEYS.get(conf.role, "heartbeat_service_port")
    return name(key), conf.port(key)


def serves_https(conf: Conf) -> bool:
    # On a backend the same setting concerns only its internal RPC port.
    return conf.role is Role.FE and inputs.enabled(conf, "enable_https")


def name(key: str) -> str:
    return _SHORT_NAMES.get(key) or key.replace("_", "-")
