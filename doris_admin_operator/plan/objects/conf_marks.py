"""The digest by which a pod says which configuration it started with."""

from doris_admin_operator.plan.model import actions, stages
from doris_admin_operator.plan.model.reasons import Reason
from doris_admin_operator.render import fingerprint


def renew(draft: stages.Changed) -> None:
    """Replace each digest of a whole ConfigMap by that of its settings, while the two still stand for the same files.

    Otherwise the next comment, or an edit of another component's file, would pass for a change.
    """
    for roster in draft.rosters:
        if roster.conf is None or roster.conf.digest == roster.conf.byte_digest:
            continue
        old, new = roster.conf.byte_digest, {fingerprint.CONFIG: roster.conf.digest}
        adoption = draft.memory.adoption
        baseline = adoption.baselines.get(roster.key) if adoption else None
        if adoption and baseline is not None and baseline.get(fingerprint.CONFIG, "") == old:
            baselines = {**adoption.baselines, roster.key: {**baseline, **new}}
            draft.memory.adoption = adoption.model_copy(update={"baselines": baselines})
        for node in roster:
            marks = node.pod.annotations if node.pod and not node.pod.terminating else {}
            if node.pod and fingerprint.INPUTS in marks and marks.get(fingerprint.CONFIG, "") == old:
                message, changes = f"Noting the settings of {node.name}.", {"metadata": {"annotations": new}}
                actions.patch(draft, Reason.RECORD, message, node.pod.body, changes, f"{node.name} mark")
