"""How the `mysql` in a pod's scripts gets past an FE with `ssl_force_client_auth`.

`mysql` takes up TLS wherever it is offered, and such an FE then refuses it for having no certificate. The scripts pass
it no options for that, but it reads `$MYSQL_HOME/my.cnf`. They connect as the operator does: with the certificate in
`tls.clientSecret`, or in plain text where the cluster has no `tls` at all.
"""

from dataclasses import dataclass

from doris_admin_operator.api import names
from doris_admin_operator.api.cluster.conf import Conf
from doris_admin_operator.api.cluster.groups import Cluster, NodeGroup, Role
from doris_admin_operator.api.kinds import Object
from doris_admin_operator.render import inputs

ANNOTATION = names.PREFIX + "mysql-options"
HOME = "/etc/mysql-client"
_KEY_FILES = {"ssl-cert": "tls.crt", "ssl-key": "tls.key"}


@dataclass(frozen=True, slots=True)
class Options:
    secret: str | None
    """The Secret with the certificate. Without one, the connection is plain."""

    @property
    def text(self) -> str:
        """The option file, which reaches the pod as its annotation."""
        if self.secret is None:
            return "[mysql]\nloose-ssl-mode=DISABLED\n"
        return "[mysql]\n" + "".join(f"{option}={HOME}/{name}\n" for option, name in _KEY_FILES.items())

    @property
    def volume(self) -> Object:
        field = {"apiVersion": "v1", "fieldPath": f"metadata.annotations['{ANNOTATION}']"}
        sources: list[Object] = [{"downwardAPI": {"items": [{"path": "my.cnf", "fieldRef": field}]}}]
        if self.secret:
            items = [{"key": name, "path": name} for name in _KEY_FILES.values()]
            # An FE with its metadata starts without SQL, so a lost Secret must not keep it down.
            sources.append({"secret": {"name": self.secret, "items": items, "optional": True}})
        return {"projected": {"sources": sources}}


def options(cluster: Cluster, group: NodeGroup, conf: Conf, facts: inputs.Facts) -> Options | None:
    if not inputs.logs_in(group):
        return None
    if cluster.tls:
        return Options(cluster.tls.client_secret) if cluster.tls.client_secret else None
    if group.role is Role.FE:
        return Options(None) if conf.demands_client_certificate else None
    demands = facts.fe_demanded_certificate or (facts.fe_conf and facts.fe_conf.demands_client_certificate)
    return Options(None) if demands and not group.fe_address else None


def differ(pod: Object, template: Object) -> bool:
    """Whether a template gives `mysql` options that a pod does not have."""
    has, wanted = ((each["metadata"].get("annotations") or {}).get(ANNOTATION) for each in (pod, template))
    return wanted is not None and has != wanted
