"""Which statements and steps the forecast knows. One that it passed over would give a confident, wrong plan."""

from doris_admin_operator.doris.statements import Name

WITHOUT_EFFECT = frozenset(
    {
        # Privileges are not imagined: a login that is accepted may do anything.
        Name.GRANT_NODE_PRIV,
        # Nor are connections.
        Name.CLOSE_SESSION,
        # Nor are repositories, backups, restores and the databases that they fill.
        Name.CREATE_REPOSITORY,
        Name.CREATE_READ_ONLY_REPOSITORY,
        Name.ALTER_REPOSITORY,
        Name.DROP_REPOSITORY,
        Name.BACKUP_DATABASE,
        Name.BACKUP_TABLES,
        Name.BACKUP_EXCLUDING,
        Name.CANCEL_BACKUP,
        Name.CREATE_DATABASE,
        Name.RESTORE_DATABASE,
        Name.RESTORE_TABLES,
        Name.CANCEL_RESTORE,
    }
)
"""The statements that change nothing of what the forecast imagines."""


class NotModelled(Exception):
    """The planner asks for a statement or a kind of step whose effect the forecast does not know."""

    def __init__(self, what: str) -> None:
        super().__init__(f"the forecast does not know the effect of {what}")
