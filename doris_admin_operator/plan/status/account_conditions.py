"""The conditions `RootHasPassword` and `AdminHasPassword`."""

from doris_admin_operator.plan.facts import logins
from doris_admin_operator.plan.facts.password_secrets import ADMIN, ROOT
from doris_admin_operator.plan.model import conditions
from doris_admin_operator.plan.model.reasons import Reason, Remark
from doris_admin_operator.plan.model.view import View

_CLOSED = {ROOT: Reason.ROOT_HAS_PASSWORD, ADMIN: Reason.ADMIN_HAS_PASSWORD}
_OPEN = {ROOT: Reason.ROOT_HAS_NO_PASSWORD, ADMIN: Reason.ADMIN_HAS_NO_PASSWORD}


def assess(view: View) -> dict[str, conditions.Verdict]:
    """Each account's condition, by its type."""
    remembered = {ROOT: view.memory.root_has_password, ADMIN: view.memory.admin_has_password}
    verdicts: dict[str, conditions.Verdict] = {}
    for account, had_password in remembered.items():
        condition_type = f"{account.title()}HasPassword"
        if logins.has_password(view, account) is False:
            verdicts[condition_type] = False, _why_open(view, account)
        else:
            verdicts[condition_type] = (
                had_password or None,
                Remark(_CLOSED[account] if had_password else Reason.NOT_READ, ""),
            )
    return verdicts


def _why_open(view: View, account: str) -> Remark:
    if view.cluster.spec.generate_passwords is False:
        return Remark(Reason.LEFT_OPEN, f"Doris's {account} has no password, and spec.generatePasswords is false.")
    if view.cluster.external_fe is not None:
        fix = "Close it through the resource that runs the FEs, or run SET PASSWORD."
    elif logins.is_named(view, ADMIN):
        fix = "Name another user than admin as the operator's, and set spec.generatePasswords to true."
    elif logins.closes_accounts(view):
        fix = "The operator gives it one as soon as it can."
    else:
        fix = "Set spec.generatePasswords to true, once no client depends on that."
    message = f"Doris's {account} has no password, so whoever reaches an FE owns the data. {fix}"
    return Remark(_OPEN[account], message)
