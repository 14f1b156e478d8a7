"""Finds out why a StatefulSet lacks a pod. Kubernetes says so only in the StatefulSet's Events."""

import logging
from dataclasses import dataclass, field

from doris_admin_operator.api import kinds, limits
from doris_admin_operator.plan.model import clock, last_status, snapshot, timings
from doris_admin_operator.plan.model.reasons import Reason
from doris_admin_operator.runtime.ports import Kube, KubeError

log = logging.getLogger(__name__)

_FAILED, _SUCCEEDED = "FailedCreate", "SuccessfulCreate"
_MESSAGE_LIMIT = 400


@dataclass(slots=True)
class _Gap:
    read_at: float
    """When to read the Events next."""
    refusal: str | None = None


@dataclass(slots=True)
class Refusals:
    """Why Kubernetes refuses the pods that a cluster lacks.

    It is kept from one pass to the next, so that a pod that is only being made again costs no call.
    """

    _gaps: dict[tuple[str, str], _Gap] = field(default_factory=dict)

    def observe(
        self, kube: Kube, resource: kinds.Object, objects: snapshot.Objects, now: float, times: timings.Timings
    ) -> dict[str, str]:
        """Kubernetes's reason, by name, for each StatefulSet that has lacked the same pod for a minute."""
        present = {body["metadata"]["name"] for body in objects.pods}
        was_refused = last_status.condition(resource, "Stalled").get("reason") == Reason.POD_REFUSED
        gaps, self._gaps, found = self._gaps, {}, {}
        for body in objects.statefulsets:
            meta = body["metadata"]
            pods = (f"{meta['name']}-{n}" for n in range(min(body["spec"].get("replicas", 1), limits.REPLICAS)))
            missing = next((pod for pod in pods if pod not in present), None)
            if missing is None:
                continue
            key = meta["uid"], missing
            gap = self._gaps[key] = gaps.get(key) or _Gap(now if was_refused else now + times.election)
            if now >= gap.read_at:
                gap.read_at, gap.refusal = now + times.health_poll, _last_refusal(kube, meta) or gap.refusal
            if gap.refusal:
                found[meta["name"]] = gap.refusal
        return found


def _last_refusal(kube: Kube, meta: kinds.Object) -> str | None:
    try:
        events = kube.events_about(meta["namespace"], meta["uid"])
    except KubeError as error:
        log.warning("Cannot read the Events of StatefulSet %s: %s", meta["name"], error)
        return None
    tries = [event for event in events if event.get("reason") in (_FAILED, _SUCCEEDED)]
    # Times are cut to the second, and a pod's claims are created just before the pod is refused.
    last = max(tries, key=lambda each: (clock.parse(each.get("lastTimestamp")), each["reason"] == _FAILED), default={})
    if last.get("reason") != _FAILED:
        return None
    message = str(last.get("message") or _FAILED)
    return " ".join((message.partition(" failed error: ")[2] or message).split())[:_MESSAGE_LIMIT].rstrip(".")
