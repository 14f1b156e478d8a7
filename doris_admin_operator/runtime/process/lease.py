"""One leader at a time, by a Lease.

The leader may act until `renew_deadline` after it *sent* its last successful renewal. Another replica takes over only
when it has *itself* seen the Lease unchanged for `duration`. So no two clocks are compared, and the difference of the
two times is left for calls that the old leader still has in flight.
"""

import logging
import math
import time
from collections.abc import Callable
from dataclasses import dataclass

from doris_admin_operator.api import kinds
from doris_admin_operator.api.kinds import Object
from doris_admin_operator.plan.model.clock import stamp
from doris_admin_operator.runtime.ports import Kube, KubeError

log = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class LeaseSettings:
    namespace: str
    name: str
    duration: float
    renew_deadline: float
    retry: float

    @property
    def margin(self) -> float:
        return self.duration - self.renew_deadline


class Lease:
    def __init__(
        self, kube: Kube, settings: LeaseSettings, identity: str, clock: Callable[[], float] = time.monotonic
    ) -> None:
        self.settings = settings
        self._kube = kube
        self._identity = identity
        self._clock = clock
        self._held_until = -math.inf
        self._seen: Object | None = None
        self._seen_at = -math.inf

    def is_held(self) -> bool:
        return self._clock() < self._held_until

    def claim(self) -> bool:
        """Renews the Lease, or takes it when it is free. Returns whether this replica may act."""
        started = self._clock()
        try:
            if self._write_if_free():
                self._held_until = started + self.settings.renew_deadline
            else:
                self._held_until = -math.inf
        except KubeError as error:
            if error.status != 409:
                log.warning("Cannot claim the Lease: %s", error)
        return self.is_held()

    def release(self) -> None:
        """Gives the Lease up, so that another replica starts at once. Call it only when no call is in flight."""
        self._held_until = -math.inf
        try:
            live = self._read()
            if live and _holder(live) == self._identity:
                self._patch(live, {"holderIdentity": None})
        except KubeError as error:
            log.warning("Cannot release the Lease, so it will run out instead: %s", error)

    def _write_if_free(self) -> bool:
        now = stamp(time.time(), "microseconds")
        renewal = {"renewTime": now, "leaseDurationSeconds": math.ceil(self.settings.duration)}
        if self._seen and _holder(self._seen) == self._identity:
            try:
                self._note(self._patch(self._seen, renewal))
            except KubeError as error:
                if not error.out_of_date:
                    raise
            else:
                return True
        live = self._read()
        if live:
            self._note(live)
        # A Lease that was deleted under its holder is waited out too: the holder may not know yet.
        if self._seen and _holder(self._seen) not in (None, self._identity) and not self._has_run_out(self._seen):
            return False
        spec = {**renewal, "holderIdentity": self._identity, "acquireTime": now}
        if live:
            transitions = (live.get("spec") or {}).get("leaseTransitions", 0) + (_holder(live) != self._identity)
            self._note(self._patch(live, {**spec, "leaseTransitions": transitions}))
        else:
            metadata = {"namespace": self.settings.namespace, "name": self.settings.name}
            body = {"apiVersion": kinds.LEASE.api_version, "kind": kinds.LEASE.name, "metadata": metadata, "spec": spec}
            self._note(self._kube.create(body))
        return True

    def _has_run_out(self, lease: Object) -> bool:
        duration: float = lease["spec"].get("leaseDurationSeconds") or self.settings.duration
        return self._clock() - self._seen_at >= duration

    def _note(self, lease: Object) -> None:
        if self._seen is None or self._seen.get("spec") != lease.get("spec"):
            self._seen_at = self._clock()
        self._seen = lease

    def _read(self) -> Object | None:
        return self._kube.get(kinds.LEASE, self.settings.namespace, self.settings.name)

    def _patch(self, lease: Object, spec: Object) -> Object:
        changes = {"metadata": {"resourceVersion": lease["metadata"]["resourceVersion"]}, "spec": spec}
        return self._kube.patch(kinds.LEASE, self.settings.namespace, self.settings.name, changes)


def _holder(lease: Object) -> str | None:
    return (lease.get("spec") or {}).get("holderIdentity") or None
