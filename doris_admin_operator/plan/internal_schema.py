"""Finishing what Doris leaves undone for its own tables.

Once three backends live it raises them from one replica to three, but not the audit log's first partitions. Those would
keep a backend from being replaced, and the loss of one volume would leave tablets that stall every later drain.
"""

from doris_admin_operator.doris import statements
from doris_admin_operator.doris.credentials import Credentials
from doris_admin_operator.doris.replication import Demand, Source
from doris_admin_operator.plan import login, steps
from doris_admin_operator.plan.draft import Draft
from doris_admin_operator.plan.roster import STORING_ROLES

_PRIVILEGED = ("root", "admin")
"""Doris lets no other user alter its own tables, whatever their grants."""


def converge(draft: Draft) -> None:
    for table, statement in _raises(draft).items():
        if credentials := _credentials(draft):
            draft.add(
                steps.RunSql(
                    reason=steps.Reason.RAISE_REPLICAS,
                    message=f"Raising the partitions of {table} that Doris has left at one replica.",
                    lane="internal schema",
                    statement=statement,
                    members=(table,),
                    credentials=credentials,
                )
            )
        else:
            message = f"Doris has left partitions of {table} at one replica. As root, run: {statement.masked}"
            draft.warn("InternalTableHasOneReplica", message)


def is_being_raised(draft: Draft) -> bool:
    name = statements.Name.RAISE_INTERNAL_REPLICAS
    return _credentials(draft) is not None and any(not draft.refusal(name, table) for table in _raises(draft))


def way_out(draft: Draft, demand: Demand) -> str:
    """How one of Doris's own tables gets more than one replica."""
    if statement := _raises(draft).get(demand.table):
        return f"As root, run: {statement.masked}"
    return "It gets three once there are three backends."


def _raises(draft: Draft) -> dict[str, statements.Statement]:
    """By table, the statement that brings it up to Doris's other tables, where the backends that stay can take that."""
    known = draft.doris.recent_replication if draft.doris else None
    own = [demand for demand in (known.demands if known else ()) if demand.is_internal]
    short = [demand for demand in own if demand.source is Source.PARTITIONS and demand.allocation.total == 1]
    if draft.doris is None or not short or not any(node.backend for node in draft.nodes(*STORING_ROLES)):
        return {}
    target = max((demand.allocation for demand in own), key=lambda allocation: allocation.total)
    leaving = {node.backend.id for node in draft.nodes(*STORING_ROLES) if node.backend and not node.wanted}
    staying = [
        each.location
        for each in draft.doris.backends
        if each.alive and not (each.compute_only or each.decommissioned or each.id in leaving)
    ]
    if target.total == 1 or any(count > staying.count(location) for location, count in target.shares):
        return {}
    return {demand.table: statements.raise_internal_replicas(demand.name, target) for demand in short}


def _credentials(draft: Draft) -> Credentials | None:
    if draft.doris is None:
        return None
    if draft.doris.credentials.user in _PRIVILEGED:
        return draft.doris.credentials
    root = login.as_root(draft, draft.doris)
    # A person may have changed root's password, and left its Secret as it was.
    tries = (
        draft.outcome(steps.statement_key(statements.Name.RAISE_INTERNAL_REPLICAS, each)) for each in _raises(draft)
    )
    return None if root != login.OPEN_ROOT and any(each and each.error for each in tries) else root
