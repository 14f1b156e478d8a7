"""What the pods of all nodes share."""

from dataclasses import dataclass, field
from pathlib import Path

from doris_admin_operator.sandbox.doris.state.processes import Process
from doris_admin_operator.sandbox.doris.world import World
from doris_admin_operator.sandbox.nodes import inventory, network, scheduler, storage


@dataclass(eq=False)
class Machine:
    world: World
    objects: inventory.Inventory
    storage: storage.Storage
    network: network.Network
    scheduler: scheduler.Scheduler
    key_directory: Path | None
    """Where to put the TLS keys that pods mount, for the server that speaks for their Doris."""
    timestamp: str = ""
    """Kubernetes's time at this tick. Doris's clock, `world.now`, may run faster."""
    answers: dict[tuple[object, ...], list[dict[str, str | None]]] = field(default_factory=dict)
    """This tick's answers to SHOW, so that a thousand backends that start together ask once."""
    frontends: dict[str, Process] = field(default_factory=dict)
    """By IP, the FE that was last started there."""
