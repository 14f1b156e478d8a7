"""What the processes answer over HTTP."""

import json

from doris_admin_operator.sandbox.doris.state import processes, users
from doris_admin_operator.sandbox.doris.state.cluster import ClusterState

PORTS = ("http_port", "https_port", "webserver_port", "brpc_port", "brpc_listen_port")
REDIRECT = 302


def get(
    cluster: ClusterState | None, process: processes.Process, port_key: str, path: str, auth: tuple[str, str] | None
) -> tuple[int, str]:
    """Return the status and the body, which for a redirect is its target."""
    route = path.partition("?")[0]
    if port_key == "http_port" and "https_port" in process.ports and route.startswith("/api/"):
        return REDIRECT, f"https://{process.launch.ip}:{process.ports['https_port']}{path}"
    match port_key, route:
        case "http_port" | "https_port", "/api/health" if cluster:
            return _frontend_health(cluster, process, auth)
        case "webserver_port", "/api/health":
            if process.ready:
                return 200, '{"status": "OK","msg": "OK"}'
            return 200, '{"status": "Server is not available","msg": "Server is not ready"}'
        case "brpc_port", "/brpc_metrics" if process.flag("enable_brpc_builtin_services"):
            return 200, f"# HELP wal_total_count\n# TYPE wal_total_count gauge\nwal_total_count {process.wal_metric}\n"
        case "brpc_listen_port", "/health":
            return 200, "OK"
    return 404, "Not Found"


def _frontend_health(
    cluster: ClusterState, process: processes.Process, auth: tuple[str, str] | None
) -> tuple[int, str]:
    if process.flag("enable_all_http_auth"):
        user = cluster.accounts_on(process).get(auth[0]) if auth else None
        if auth is None or user is None or user.password_hash != users.hash_password(auth[1]):
            return 200, _envelope("Unauthorized", 401, "Access denied" if auth else "Need auth information.")
    online = sum(backend.alive for backend in cluster.backends.values())
    return 200, _envelope("success", 0, {"online_backend_num": online, "total_backend_num": len(cluster.backends)})


def _envelope(message: str, code: int, data: object) -> str:
    return json.dumps({"msg": message, "code": code, "data": data, "count": 0}, separators=(",", ":"))
