"""Writes a cluster's status, also when no plan could be made or carried out. The disruption budgets then close."""

from collections.abc import Callable

from doris_admin_operator.api import kinds
from doris_admin_operator.plan import planner
from doris_admin_operator.plan.model import last_status, memory, snapshot
from doris_admin_operator.plan.model.reasons import Reason, Remark
from doris_admin_operator.plan.status import reporting, unplanned
from doris_admin_operator.runtime.ports import Kube, KubeError, Reader
from doris_admin_operator.runtime.reconcile import events
from doris_admin_operator.runtime.reconcile.act import fallback

_ANNOUNCED = {"Ready": "True", "Stalled": "True"}
_HOLDS_ANNOUNCED = 3


class StatusNotWritten(KubeError):
    """Kubernetes refuses the status of a plan that was carried out."""


class Reporter:
    def __init__(self, kube: Kube, cache: Reader, sink: events.EventSink, clock: Callable[[], float]) -> None:
        self._kube = kube
        self._cache = cache
        self._events = sink
        self._clock = clock

    def carried_out(self, resource: kinds.Object, plan: planner.Plan) -> None:
        try:
            self._publish(resource, plan.status)
        except KubeError as error:
            raise StatusNotWritten(error.status, str(error)) from error
        for hold in plan.holds[:_HOLDS_ANNOUNCED]:
            if not hold.waiting and not _was_held(resource, hold.override):
                self._events.post(resource, "Held", hold.message, warning=True)

    def unusable(self, key: kinds.ClusterKey, resource: kinds.Object, why: Remark) -> kinds.Object:
        """Report a spec or a memory that cannot be read."""
        fallback.close_budgets(self._kube, self._cache, key)
        return self._publish_unplanned(key, resource, why, is_invalid=True)

    def keeps_failing(self, key: kinds.ClusterKey, resource: kinds.Object, error: Exception) -> None:
        if not isinstance(error, StatusNotWritten):
            fallback.close_budgets(self._kube, self._cache, key)
        # Any other error's text may quote a Secret.
        cause = str(error) if isinstance(error, KubeError) else f"{type(error).__name__}. Its log has the details"
        why = Remark(Reason.RECONCILE_FAILED, f"The operator keeps failing on this cluster: {cause.rstrip('.')}.")
        try:
            self._publish_unplanned(key, resource, why, is_invalid=False)
        except KubeError as refusal:
            self._events.post(resource, "StatusNotWritten", f"Status is out of date: {refusal}", warning=True)

    def memory_not_written(self, seen: snapshot.Snapshot, report: kinds.Object, error: KubeError) -> None:
        fallback.close_budgets(self._kube, self._cache, seen.cluster.key)
        name = seen.cluster.key.companion(memory.PURPOSE)
        message = f"Nothing is changed, because Kubernetes refuses to store the ConfigMap {name}: {error}"
        self._publish(
            seen.resource, reporting.for_halted(seen.resource, report, seen.now, Reason.MEMORY_NOT_WRITTEN, message)
        )

    def _publish_unplanned(
        self, key: kinds.ClusterKey, resource: kinds.Object, why: Remark, *, is_invalid: bool
    ) -> kinds.Object:
        pods = fallback.pods(self._kube, self._cache, key)
        report = unplanned.report(resource, pods, self._clock(), why, is_invalid=is_invalid)
        self._publish(resource, report)
        return report

    def _publish(self, resource: kinds.Object, report: kinds.Object) -> None:
        if report == resource.get("status"):
            return
        meta = resource["metadata"]
        self._kube.replace_status(kinds.of(resource), meta["namespace"], meta["name"], meta["uid"], report)
        for condition in report["conditions"]:
            aspect, value = condition["type"], condition["status"]
            before = last_status.condition(resource, aspect)
            is_news = (before.get("status"), before.get("reason")) != (value, condition["reason"])
            if is_news and _ANNOUNCED.get(aspect) == value:
                self._events.post(resource, condition["reason"], condition["message"], warning=aspect != "Ready")


def _was_held(resource: kinds.Object, override: str) -> bool:
    return any(
        each["override"] == override and not each.get("waiting")
        for each in last_status.status(resource).get("holds", ())
    )
