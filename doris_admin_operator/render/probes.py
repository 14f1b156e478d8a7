"""The probes of the Doris container."""

from doris_admin_operator.api import names
from doris_admin_operator.api.cluster import component
from doris_admin_operator.api.cluster.conf import Conf
from doris_admin_operator.api.cluster.groups import Role
from doris_admin_operator.api.kinds import Object
from doris_admin_operator.render import inputs, ports

_PERIOD_SECONDS = 5
_FAILURES = 3
_SHORTEST_START_SECONDS = 360
_LIVENESS_DELAY_SECONDS = 80
_LIVENESS_TIMEOUT_SECONDS = 180
_HEALTH_PATH = "/api/health"
_CURL_WITH_CERTIFICATES = 'curl --fail --silent --output /dev/null --cacert "$1" --cert "$2" --key "$3" '
_CERTIFICATE_KEYS = ("tls_ca_certificate_path", "tls_certificate_path", "tls_private_key_path")


def probes(spec: component.Component, conf: Conf, script_stem: str, decoupled: bool) -> Object:
    """The container's three probe fields."""
    if decoupled:
        alive, ready = (_run(f"{script_stem}_probe.sh", question) for question in ("alive", "ready"))
    elif conf.role is Role.BROKER:
        alive = ready = _run(f"{names.DORIS_ROOT}/broker_is_alive.sh", str(ports.main(conf)[1]))
    else:
        alive, ready = {"tcpSocket": {"port": ports.main(conf)[1]}}, _health_check(conf)
    policy = spec.readiness_probe_policy or component.ReadinessProbePolicy()
    return {
        "startupProbe": {
            **alive,
            "periodSeconds": _PERIOD_SECONDS,
            "failureThreshold": max(spec.start_timeout, _SHORTEST_START_SECONDS) // _PERIOD_SECONDS,
        },
        "livenessProbe": {
            **alive,
            "initialDelaySeconds": _LIVENESS_DELAY_SECONDS,
            "periodSeconds": _PERIOD_SECONDS,
            "failureThreshold": _FAILURES,
            "timeoutSeconds": spec.live_timeout or _LIVENESS_TIMEOUT_SECONDS,
        },
        "readinessProbe": {
            **(_check_of_secured_http(conf) or ready),
            "periodSeconds": policy.period_seconds or _PERIOD_SECONDS,
            "failureThreshold": policy.failure_threshold or _FAILURES,
            "timeoutSeconds": policy.timeout_seconds or 1,
        },
    }


def certificate_paths(conf: Conf) -> list[str]:
    """The CA, certificate and key of a Doris that asks every client for a certificate. Otherwise none."""
    return [conf.get(key) or "" for key in _CERTIFICATE_KEYS] if inputs.enabled(conf, "enable_tls") else []


def _health_check(conf: Conf) -> Object:
    port = conf.port("http_port" if conf.role is Role.FE else "webserver_port")
    if certificates := certificate_paths(conf):
        # The kubelet has no client certificate.
        host = "$(hostname -f)" if conf.fqdn_mode else "localhost"
        check = f'{_CURL_WITH_CERTIFICATES}"https://{host}:{port}{_HEALTH_PATH}"'
        return _run("bash", "-c", check, "ready", *certificates)
    return {"httpGet": {"path": _HEALTH_PATH, "port": port, "scheme": "HTTP"}}


def _check_of_secured_http(conf: Conf) -> Object | None:
    """The check to use where a plain, anonymous request would be refused or redirected. Otherwise None."""
    if conf.role in (Role.BROKER, Role.META_SERVICE):
        return None
    if inputs.enabled(conf, "enable_all_http_auth"):
        # A login would take every pod out of service when the password changes, or when there is no master to check it.
        return {"tcpSocket": {"port": conf.port("query_port" if conf.role is Role.FE else "webserver_port")}}
    if ports.serves_https(conf) and not certificate_paths(conf):
        return {"httpGet": {"path": _HEALTH_PATH, "port": conf.port("https_port"), "scheme": "HTTPS"}}
    return None


def _run(*command: str) -> Object:
    return {"exec": {"command": list(command)}}
