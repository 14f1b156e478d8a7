"""Doris's own tables: which of them are still at one replica, and who may raise them."""

from doris_admin_operator.doris import statements
from doris_admin_operator.doris.credentials import Credentials
from doris_admin_operator.doris.replication import Demand, Source
from doris_admin_operator.plan.facts import logins, replica_placement
from doris_admin_operator.plan.model import steps, wording
from doris_admin_operator.plan.model.roster import STORING_ROLES
from doris_admin_operator.plan.model.view import View

_PRIVILEGED = ("root", "admin")
"""Doris lets no other user alter its own tables, whatever their grants."""


def is_being_raised(view: View) -> bool:
    """Whether the operator can raise the replicas of one of Doris's own tables, and Doris has not refused that."""
    name = statements.Name.RAISE_INTERNAL_REPLICAS
    return credentials(view) is not None and any(not view.refusal(name, table) for table in raises(view))


def way_out(view: View, demand: Demand) -> str:
    """How one of Doris's own tables gets more than one replica."""
    if statement := raises(view).get(demand.table):
        return f"As root, run: {statement.masked}"
    if target := replica_placement.wanted(view):
        return f"It follows replicaPlacement, which has {wording.count(target.total, 'replica')}."
    return "It gets three once there are three backends."


def raises(view: View) -> dict[str, statements.Statement]:
    """By table, the statement that brings it up to Doris's other tables, where the backends that stay can take that."""
    known = view.doris.recent_replication if view.doris else None
    own = [demand for demand in (known.demands if known else ()) if demand.is_internal]
    short = [demand for demand in own if demand.source is Source.PARTITIONS and demand.allocation.total == 1]
    if view.doris is None or not short or not any(node.backend for node in view.nodes(*STORING_ROLES)):
        return {}
    if replica_placement.forced(view):
        # Doris would put the forced allocation in place of the statement's. They move like any other table.
        return {}
    target = max((demand.allocation for demand in own), key=lambda allocation: allocation.total)
    leaving = {node.backend.id for node in view.nodes(*STORING_ROLES) if node.backend and not node.wanted}
    staying = [
        backend.location
        for backend in view.doris.backends
        if backend.alive and not (backend.compute_only or backend.decommissioned or backend.id in leaving)
    ]
    if target.total == 1 or any(count > staying.count(location) for location, count in target.shares):
        return {}
    return {demand.table: statements.raise_internal_replicas(demand.name, target) for demand in short}


def credentials(view: View) -> Credentials | None:
    """The login that may alter Doris's own tables, if the operator knows one."""
    if view.doris is None:
        return None
    if view.doris.credentials.user in _PRIVILEGED:
        return view.doris.credentials
    root = logins.as_root(view, view.doris)
    # A person may have changed root's password, and left its Secret as it was.
    name = statements.Name.RAISE_INTERNAL_REPLICAS
    outcomes = (view.outcome(steps.statement_key(name, table)) for table in raises(view))
    return None if root != logins.OPEN_ROOT and any(outcome and outcome.error for outcome in outcomes) else root
