"""Whether the Doris that answers is known: readable, whole, and the cluster that we have been running.

While it is not, `draft.doris` stays None, and no stage drops a member, shrinks a group or deletes a volume.
"""

from dataclasses import replace

from doris_admin_operator.api.cluster import groups
from doris_admin_operator.plan.guards import checking
from doris_admin_operator.plan.guards.one_cluster import one_cluster
from doris_admin_operator.plan.guards.proposals import Action, Proposal
from doris_admin_operator.plan.model import snapshot, stages
from doris_admin_operator.plan.model.reasons import Reason, Remark
from doris_admin_operator.plan.model.view import View
from doris_admin_operator.plan.survey import membership


def establish(draft: stages.Bound) -> stages.MembersFound:
    """Give each node its member, and set `doris` if it is known and `unknown` if it is not."""
    doris = draft.seen.doris
    if isinstance(doris, snapshot.Outage):
        return stages.MembersFound(replace(draft, unknown=Remark(doris.cause, doris.message)))
    if hold := one_cluster(draft):
        if not draft.record(checking.judge(draft, [hold])):
            return stages.MembersFound(_as_another_cluster(draft, doris))
        draft.memory.forget_cluster()
    draft.memory.cluster_id = doris.master.cluster_id
    rosters, foreign = membership.attach(draft, doris)
    draft = draft.with_rosters(*rosters)
    draft = replace(draft, foreign=foreign, strays=_strays(draft, doris))
    unknown = None
    for roster in draft.of_role(groups.Role.FE) if draft.strays else ():
        overrides: tuple[str, ...] = ()
        for node in roster:
            hold = one_cluster(draft, Proposal(Action.SERVE, node))
            if cleared := draft.record(checking.judge_for(draft, node, [hold])):
                overrides += cleared.overrides
            else:
                unknown = Remark(Reason.SPLIT, f"{node.name} runs a cluster of its own.")
        draft = draft.with_rosters(roster.resting_on(overrides))
    return stages.MembersFound(replace(draft, doris=None if unknown else doris, unknown=unknown))


def _as_another_cluster(draft: stages.Bound, doris: snapshot.Doris) -> stages.Bound:
    """The draft with Doris unknown, since another cluster than ours answers."""
    new, old = doris.master.cluster_id, draft.memory.cluster_id
    strays = [witness.pod for witness in doris.witnesses if witness.cluster_id != old]
    return replace(draft, strays=strays, unknown=Remark(Reason.SPLIT, f"its ClusterId changed from {old} to {new}."))


def _strays(view: View, doris: snapshot.Doris) -> list[str]:
    """The FE pods that are in another cluster, or take themselves for master beside ours."""
    master = next((node.name for node in view.nodes(groups.Role.FE) if node.member is doris.master), None)
    return [
        witness.pod
        for witness in doris.witnesses
        if witness.cluster_id != view.memory.cluster_id or (witness.is_master and master not in (None, witness.pod))
    ]
