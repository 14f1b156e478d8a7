"""Closing `root` and `admin`, which Doris starts without passwords.

A password is in its Secret before Doris gets it. It is set by logging in as the account with no password, so one that
has a password already, or is gone, cannot be touched.
"""

import base64

from doris_admin_operator.api import kinds, names
from doris_admin_operator.doris import statements
from doris_admin_operator.doris.credentials import Credentials
from doris_admin_operator.plan.facts import founding, logins, password_secrets
from doris_admin_operator.plan.facts.password_secrets import ADMIN, ROOT
from doris_admin_operator.plan.facts.secret_values import NoCredentials
from doris_admin_operator.plan.guards import checking
from doris_admin_operator.plan.guards.password_is_usable import password_is_usable
from doris_admin_operator.plan.model import snapshot, stages, steps
from doris_admin_operator.plan.model.draft import Draft
from doris_admin_operator.plan.model.reasons import Reason


def provide_secrets(draft: stages.Settled) -> stages.SecretsProvided:
    """Create the Secrets that are needed and do not exist."""
    closes = logins.closes_accounts(draft)
    is_founding = password_secrets.nothing_exists(draft.seen.objects)

    def needs_a_secret(account: str) -> bool:
        is_open = is_founding or logins.has_password(draft, account) is False
        return closes and is_open and not logins.is_named(draft, account)

    pods_can_log_in = True
    if not password_secrets.names_a_login(draft.cluster) and (closes or draft.cluster.generated_login):
        pods_can_log_in = _provide_login(draft)
    elif needs_a_secret(ROOT):
        _create_if_absent(draft, ROOT)
    if needs_a_secret(ADMIN):
        _create_if_absent(draft, ADMIN)
    return stages.SecretsProvided(draft if pods_can_log_in else logins.with_logins_frozen(draft))


def _provide_login(draft: Draft) -> bool:
    """Create root's Secret, which the pods mount. Returns False while they need it and it does not exist.

    A new password goes into it only while root can have no other.
    """
    name, objects = draft.cluster.generated_login, draft.seen.objects
    if password_secrets.find(draft.cluster, objects, name):
        return True
    is_founding = password_secrets.nothing_exists(objects)
    # What is stored at a founding is the login of an earlier cluster of this name.
    working = None if is_founding else logins.stored_root_password(objects)
    is_unfounded = draft.memory.closed_by_default and founding.is_unfounded(draft)
    is_open = is_unfounded or is_founding or logins.has_password(draft, ROOT) is False
    was_open = name is not None and draft.memory.cluster_id is not None and not draft.memory.root_has_password
    if draft.cluster.external_fe is None and (working or is_open or was_open):
        _create_if_absent(draft, ROOT, working)
    elif name or draft.memory.root_has_password:
        name = name or password_secrets.possible_names(draft.cluster.key, ROOT)[0]
        message = (
            f"Secret {name} does not exist, and root has a password already. Create it with `username` root and that "
            "`password`, or name a login in authSecret."
        )
        draft.spec_error(Reason.MISSING_SECRET, message)
    else:
        return True
    return False


def _create_if_absent(draft: Draft, account: str, password: str | None = None) -> None:
    cluster, known = draft.cluster, draft.memory.password_secrets.get(account)
    possible = (known,) if known else password_secrets.possible_names(cluster.key, account)
    free = [name for name in possible if password_secrets.find(cluster, draft.seen.objects, name) is None]
    name = next((name for name in free if name != cluster.auth_secret), None)
    if name is None:
        if not known:
            message = (
                f"Secrets {' and '.join(possible)} are in other use, and the operator needs one of these names for "
                f"the password of {account}. Rename one, or set generatePasswords: false."
            )
            draft.spec_error(Reason.NAME_TAKEN, message)
        return
    meta = {"name": name, "namespace": cluster.key.namespace, "labels": names.owned_labels(cluster.key)}
    body = {
        "apiVersion": "v1",
        "kind": "Secret",
        "type": "kubernetes.io/basic-auth",
        "metadata": meta,
        "data": {"username": base64.b64encode(account.encode()).decode()},
    }
    which = f"the password that {account} has" if password else f"a generated password for {account}"
    draft.add(
        steps.CreatePasswordSecret(
            reason=Reason.CREATE,
            message=f"Creating Secret {name} with {which}.",
            lane=f"password of {account}",
            kind=kinds.SECRET,
            name=name,
            body=body,
            password=password,
        )
    )


def close(draft: stages.LoggedIn) -> stages.Closed:
    """Give each open account its Secret's password. `login` does that for the operator's own."""
    doris = draft.seen.doris
    if not isinstance(doris, snapshot.Doris) or draft.strays or not logins.closes_accounts(draft):
        return stages.Closed(draft)
    for account in password_secrets.ACCOUNTS:
        has_password = logins.has_password(draft, account)
        if has_password or logins.is_named(draft, account):
            continue
        lane = f"password of {account}"
        if has_password is None:
            draft.working_on(lane, Reason.CLOSING_ACCOUNTS, f"Doris has yet to say whether {account} has a password.")
        # The operator's own user is created through the open root.
        elif account == ADMIN or (doris.login == snapshot.Login.CONFIGURED and not draft.memory.creating_user):
            _set_password(draft, account, lane)
    return stages.Closed(draft)


def _set_password(draft: Draft, account: str, lane: str) -> None:
    name = draft.memory.password_secrets.get(account)
    secret = password_secrets.find(draft.cluster, draft.seen.objects, name)
    if secret is None:
        return
    try:
        wanted = logins.of_account(secret, account)
    except NoCredentials as error:
        draft.spec_error(Reason.INVALID_SECRET, str(error))
        return
    if cleared := draft.record(checking.judge(draft, [password_is_usable(draft, wanted)])):
        draft.add(
            steps.RunSql(
                reason=Reason.CLOSE_ACCOUNT,
                message=f"Giving {account}, which has no password, the one in Secret {name}.",
                lane=lane,
                overrides=cleared.overrides,
                statement=statements.set_own_password(wanted.password),
                members=(account,),
                credentials=Credentials(account),
            )
        )
