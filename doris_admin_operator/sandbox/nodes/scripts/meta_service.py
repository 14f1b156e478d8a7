"""ms_disaggregated_entrypoint.sh."""

from typing import ClassVar

from doris_admin_operator.sandbox.nodes.scripts import base


class MetaService(base.Script):
    component = "ms"
    conf_file = "doris_cloud.conf"
    default_ports: ClassVar = {"brpc_listen_port": 5000}
    debug_port = "brpc_listen_port"

    def conf_directory(self) -> str:
        return self.view.env.get("CONFIGMAP_PATH") or "/etc/doris"

    def appended(self) -> str:
        return f"fdb_cluster={self.view.env.get('FDB_ENDPOINT', '')}\n"

    def custom_file(self, conf: dict[str, str]) -> str | None:
        return conf.get("custom_conf_path")

    def step(self) -> None:
        if not self.held_for_debugging():
            self.process = self.world.start_meta_service(self.launch(self.view.endpoint.host))
