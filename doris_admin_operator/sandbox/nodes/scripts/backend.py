"""The entry scripts of backends and brokers, which register themselves at every start."""

import json
from typing import ClassVar

from doris_admin_operator.sandbox.doris import errors
from doris_admin_operator.sandbox.nodes import view
from doris_admin_operator.sandbox.nodes.scripts import base

_REGISTER_SECONDS = 60


class Registering(base.Script):
    """Waits for a master without limit. With one, it tries to register for a minute, and then starts all the same."""

    listing: ClassVar[str]

    def __init__(self, seen: view.View) -> None:
        super().__init__(seen)
        self.fe = self.fe_addresses(exit_code=1)[0]
        self.host = seen.endpoint.ip if seen.env.get("HOST_TYPE") == "IP" else seen.endpoint.host
        self._since = self.world.now

    def step(self) -> None:
        if self.is_listed(self.sql(self.fe, self.listing)):
            self.start()
        elif master := base.master_of(self.sql(self.fe, "SHOW FRONTENDS")):
            statement = self.prepare(master["Host"] or "")
            if statement and (self.sql(self.fe, statement) is not None or self._is_out_of_time()):
                self.start()

    def is_listed(self, members: base.Rows | None) -> bool:
        return base.row_of(members, self.host) is not None

    def prepare(self, master: str) -> str | None:
        """The statement that registers this member, or None while it cannot be known."""
        raise NotImplementedError

    def start(self) -> None:
        raise NotImplementedError

    def _is_out_of_time(self) -> bool:
        return bool(self.world.now - self._since >= _REGISTER_SECONDS)


class Backend(Registering):
    component = "be"
    conf_file = "be.conf"
    default_ports: ClassVar = {"heartbeat_service_port": 9050, "webserver_port": 8040}
    debug_port = "heartbeat_service_port"
    listing = "SHOW BACKENDS"

    def prepare(self, master: str) -> str | None:
        self.create_account(master)
        tag = f' PROPERTIES ("tag.location" = "{self.launcher.location}")' if self.launcher.location else ""
        return f'ALTER SYSTEM ADD BACKEND "{self.host}:{self.port("heartbeat_service_port")}"{tag}'

    def start(self) -> None:
        if self.held_for_debugging():
            return
        paths = _paths(self.doris_conf.get("storage_root_path") or "${DORIS_HOME}/storage")
        for path in _paths(self.doris_conf.get("spill_storage_root_path", "")):
            self.existing_directory(path)
        self.process = self.world.start_backend(self.launch(self.host, tuple(map(self.existing_directory, paths))))


class ComputeNode(Backend):
    """Pod 0 joins COMPUTE_GROUP_NAME, and the others join whatever group pod 0 is in."""

    def __init__(self, seen: view.View) -> None:
        super().__init__(seen)
        self.held_for_debugging()

    def appended(self) -> str:
        return "deploy_mode = cloud\n"

    def is_listed(self, members: base.Rows | None) -> bool:
        return base.row_of(members, self.view.endpoint.host, self.view.endpoint.ip) is not None

    def prepare(self, master: str) -> str | None:
        group = self._group_of_first_pod() if self.ordinal else self.view.env.get("COMPUTE_GROUP_NAME", "")
        if group is None:
            return None
        properties = f' PROPERTIES ("tag.compute_group_name" = "{group}")' if group else ""
        return f"{super().prepare(master)}{properties}"

    def _group_of_first_pod(self) -> str | None:
        first = f"{self.view.env.get('STATEFULSET_NAME', '')}-0.{self.view.endpoint.host.partition('.')[2]}"
        try:
            row = base.row_of(self.sql_as(self.user, self.password, self.fe, self.listing), first)
        except errors.SimulatedError:
            return None
        return json.loads(row.get("Tag") or "{}").get("compute_group_name") if row else None


class Broker(Registering):
    component = "broker"
    conf_file = "apache_hdfs_broker.conf"
    default_ports: ClassVar = {"broker_ipc_port": 8000}
    listing = "SHOW BROKER"

    def prepare(self, master: str) -> str | None:
        return f'ALTER SYSTEM ADD BROKER broker001 "{self.host}:{self.port("broker_ipc_port")}"'

    def custom_file(self, conf: dict[str, str]) -> str | None:
        return None

    def start(self) -> None:
        self.process = self.world.start_broker(self.launch(self.host))


def check_wal(seen: view.View) -> base.Program:
    """The init container that keeps the pods which it names from starting on a used volume with no unflushed loads."""
    used = [volume for volume in seen.claimed_directories() if volume.owner is not None]
    is_named = seen.env.get("POD_NAME") in seen.argv[4].split(",")  # After bash, -c, the script and its name.
    if not (is_named and used) or any(volume.unflushed_loads for volume in used):
        raise base.Exit(0)
    return base.Program(seen)


def _paths(value: str) -> list[str]:
    return [root.partition(",")[0].strip() for root in value.split(";") if root.strip()]
