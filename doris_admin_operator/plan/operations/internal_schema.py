"""Finishing what Doris leaves undone for its own tables.

Once three backends live it raises them from one replica to three, but not the audit log's first partitions. Those would
keep a backend from being replaced, and the loss of one volume would leave tablets that stall every later drain.
Under `replicaPlacement` nothing is left to do here: `placing` gives them its allocation.
"""

from doris_admin_operator.plan.facts import internal_tables
from doris_admin_operator.plan.model import stages, steps
from doris_admin_operator.plan.model.reasons import Reason


def converge(draft: stages.CaughtUp) -> None:
    """Raise the partitions that Doris has left at one replica, or tell a person how if no known login may."""
    for table, statement in internal_tables.raises(draft).items():
        if credentials := internal_tables.credentials(draft):
            draft.add(
                steps.RunSql(
                    reason=Reason.RAISE_REPLICAS,
                    message=f"Raising the partitions of {table} that Doris has left at one replica.",
                    lane="internal schema",
                    statement=statement,
                    members=(table,),
                    credentials=credentials,
                )
            )
        else:
            message = f"Doris has left partitions of {table} at one replica. As root, run: {statement.masked}"
            draft.warn(Reason.INTERNAL_TABLE_HAS_ONE_REPLICA, message)
