"""A cluster brought up by hand, as a DBA would on plain machines, for tests and benchmarks that need no Kubernetes."""

import dataclasses
from collections.abc import Callable, Mapping
from typing import Any

from doris_admin_operator.sandbox.doris import errors
from doris_admin_operator.sandbox.doris.behaviour.daemons import TICK_SECONDS
from doris_admin_operator.sandbox.doris.cluster import Cluster
from doris_admin_operator.sandbox.doris.state import members, volumes
from doris_admin_operator.sandbox.doris.state.processes import DEFAULT_PORTS, Kind, Launch, Process
from doris_admin_operator.sandbox.doris.world import World

_MEMBER_PORTS = {
    Kind.FRONTEND: "edit_log_port",
    Kind.BACKEND: "heartbeat_service_port",
    Kind.BROKER: "broker_ipc_port",
    Kind.META_SERVICE: "brpc_listen_port",
}


class Deployment:
    """Nodes are named `fe-0`, `be-0` and so on. Their hosts are `<node>.<name>`, and their IPs `<network>.x.y`."""

    def __init__(
        self,
        world: World,
        name: str = "doris",
        *,
        frontends: int = 3,
        backends: int = 3,
        version: str = "4.0.2",
        decoupled: bool = False,
        network: str = "127.77",
        frontend_conf: Mapping[str, str] | None = None,
    ) -> None:
        self.world = world
        self.name = name
        self.nodes: dict[str, Process] = {}
        self.root_password = ""
        self._version = version
        self._network = network
        self._confs: dict[Kind, dict[str, str]] = {kind: {} for kind in Kind}
        self._confs[Kind.FRONTEND].update(frontend_conf or {})
        if decoupled:
            self._start_meta_service()
        founder = self._start(self._launch(Kind.FRONTEND), Kind.FRONTEND)
        self.wait(lambda: founder.ready)
        self.cluster: Cluster = world.clusters(name)[-1]
        for _ in range(frontends - 1):
            self.add_frontend()
        for _ in range(backends):
            self.add_backend()
        self.wait(lambda: all(process.ready for process in self.nodes.values()))
        world.advance(120)

    @property
    def master(self) -> str:
        return next(node for node, process in self.nodes.items() if process is self.cluster.master)

    def address(self, node: str) -> str:
        process = self.nodes[node]
        return _address(process.launch, process.kind)

    def sql(
        self, statement: str, *, user: str = "root", password: str | None = None, on: str | None = None
    ) -> list[dict[str, str | None]]:
        """Run a statement on the node named, or else on the first FE that is ready."""
        ready = (process for process in self.nodes.values() if process.kind is Kind.FRONTEND and process.ready)
        frontend = self.nodes[on] if on else next(ready, None)
        if frontend is None:
            raise errors.Unreachable("no frontend is ready")
        secret = self.root_password if password is None else password
        with self.world.login(frontend.launch.ip, frontend.ports["query_port"], user, secret) as session:
            return session.execute(statement).dicts()

    def add_frontend(self, role: str = members.FOLLOWER) -> Process:
        launch = self._launch(Kind.FRONTEND)
        self.sql(f'ALTER SYSTEM ADD {role} "{_address(launch, Kind.FRONTEND)}"')
        return self._start(launch, Kind.FRONTEND)

    def add_backend(
        self, *, capacity: int = 100 * volumes.GIB, tags: Mapping[str, str] | None = None, **conf: str
    ) -> Process:
        launch = self._launch(Kind.BACKEND, capacity, conf)
        pairs = ", ".join(f'"tag.{key}" = "{value}"' for key, value in (tags or {"location": "default"}).items())
        self.sql(f'ALTER SYSTEM ADD BACKEND "{_address(launch, Kind.BACKEND)}" PROPERTIES ({pairs})')
        return self._start(launch, Kind.BACKEND)

    def start_backend(self) -> Process:
        """Start the next backend without adding it."""
        return self._start(self._launch(Kind.BACKEND), Kind.BACKEND)

    def add_broker(self, name: str = "broker") -> Process:
        launch = self._launch(Kind.BROKER)
        self.sql(f'ALTER SYSTEM ADD BROKER {name} "{_address(launch, Kind.BROKER)}"')
        return self._start(launch, Kind.BROKER)

    def kill(self, *nodes: str) -> None:
        for node in nodes:
            self.world.stop(self.nodes[node], graceful=False)

    def restart(self, node: str, *, empty: bool = False, **changes: Any) -> Process:
        """Kill the node and start it again, with changes to its `Launch`, and on a new volume if `empty`."""
        old = self.nodes[node]
        self.kill(node)
        if empty:
            for volume in old.volumes:
                self.world.destroy_volume(volume)
            changes["volumes"] = tuple(self.world.create_volume(volume.capacity) for volume in old.volumes)
        return self._start(dataclasses.replace(old.launch, **changes), old.kind)

    def wait(self, condition: Callable[[], object], seconds: float = 3600) -> float:
        """Advance until the condition holds, and return how long that took."""
        start = self.world.now
        while not condition():
            if self.world.now - start >= seconds:
                raise TimeoutError(f"the condition did not hold within {seconds} simulated seconds")
            self.world.advance(TICK_SECONDS)
        return self.world.now - start

    def _start_meta_service(self) -> None:
        self._start(self._launch(Kind.META_SERVICE, conf={"fdb_cluster": self.name}), Kind.META_SERVICE)
        self._confs[Kind.BACKEND]["deploy_mode"] = "cloud"
        self._confs[Kind.FRONTEND].update(
            deploy_mode="cloud", cluster_id="1234567890", meta_service_endpoint=self.address("ms-0")
        )

    def _launch(self, kind: Kind, capacity: int = 100 * volumes.GIB, conf: Mapping[str, str] | None = None) -> Launch:
        ordinal = sum(process.kind is kind for process in self.nodes.values())
        high, low = divmod(len(self.nodes), 250)
        return Launch(
            namespace=self.name,
            host=f"{kind}-{ordinal}.{self.name}",
            ip=f"{self._network}.{high}.{low + 1}",
            version=self._version,
            conf=self._confs[kind] | dict(conf or {}),
            volumes=(self.world.create_volume(capacity),),
        )

    def _start(self, launch: Launch, kind: Kind) -> Process:
        world = self.world
        world.publish(launch.host, launch.ip)
        if kind is Kind.FRONTEND:
            peers = (node for node, peer in self.nodes.items() if peer.kind is kind and peer.ready)
            process = world.start_frontend(launch, next(map(self.address, peers), None))
        elif kind is Kind.BACKEND:
            process = world.start_backend(launch)
        else:
            process = world.start_broker(launch) if kind is Kind.BROKER else world.start_meta_service(launch)
        self.nodes[launch.host.partition(".")[0]] = process
        return process


def _address(launch: Launch, kind: Kind) -> str:
    key = _MEMBER_PORTS[kind]
    return f"{launch.host}:{launch.conf.get(key, DEFAULT_PORTS[kind][key])}"
