"""Closing `root` and `admin`, which Doris starts without passwords.

A password is in its Secret before Doris gets it. It is set by logging in as the account with no password, so one that
has a password already, or is gone, cannot be touched.
"""

import base64
import dataclasses

from doris_admin_operator.api import kinds, names
from doris_admin_operator.doris import statements
from doris_admin_operator.doris.credentials import Credentials
from doris_admin_operator.plan import login, password_secrets, snapshot, steps
from doris_admin_operator.plan.draft import Draft, Remark
from doris_admin_operator.plan.password_secrets import ADMIN, ROOT

LEFT_OPEN = "LeftOpen"
"""The reason of an account's condition when the spec opts out."""


def choose_secrets(draft: Draft) -> None:
    """Remember which Secrets hold the passwords, and whether this cluster is new. The pods then mount root's."""
    cluster, objects, remembered = draft.cluster, draft.seen.objects, draft.memory
    found = {
        account: name
        for account in password_secrets.ACCOUNTS
        if (name := password_secrets.chosen(cluster, objects, remembered, account))
    }
    if cluster.external_fe is None:
        remembered.closed_by_default |= bool(found) or password_secrets.is_new(cluster, objects, remembered)
    remembered.password_secrets = found
    if name := password_secrets.for_pods(cluster, objects, remembered):
        draft.cluster = dataclasses.replace(cluster, generated_login=name)


def record_passwords(draft: Draft) -> None:
    """Remember the accounts that have a password, so that they are not tried without one again."""
    if draft.doris:
        draft.memory.root_has_password |= bool(draft.doris.root_has_password)
        draft.memory.admin_has_password |= bool(draft.doris.admin_has_password)
        draft.memory.closed_by_default |= _root_has_our_password(draft, draft.doris)


def _root_has_our_password(draft: Draft, doris: snapshot.Doris) -> bool:
    """Whether the operator founded this cluster, and root has the password that the spec names."""
    was_founded = draft.seen.memory is not None and draft.memory.adoption is None and not draft.cluster.external_fe
    if not was_founded or doris.login != snapshot.Login.CONFIGURED:
        return False
    return doris.credentials.user == ROOT and bool(doris.credentials.password)


def provide_secrets(draft: Draft) -> None:
    """Create the Secrets that are needed and do not exist."""
    cluster, objects = draft.cluster, draft.seen.objects
    closes = login.closes_accounts(draft)
    is_founding = password_secrets.nothing_exists(objects)
    if not password_secrets.names_a_login(cluster) and (closes or draft.cluster.generated_login):
        _provide_login(draft)
    elif closes and not login.is_named(draft, ROOT) and (is_founding or _has_password(draft, ROOT) is False):
        _create_if_absent(draft, ROOT)
    if closes and not login.is_named(draft, ADMIN) and (is_founding or _has_password(draft, ADMIN) is False):
        _create_if_absent(draft, ADMIN)


def _provide_login(draft: Draft) -> None:
    """Root's Secret, which the pods mount. A new password goes into it only while root can have no other."""
    name, objects = draft.cluster.generated_login, draft.seen.objects
    if password_secrets.find(draft.cluster, objects, name):
        return
    is_founding = password_secrets.nothing_exists(objects)
    # What is stored at a founding is the login of an earlier cluster of this name.
    working = None if is_founding else login.stored_root_password(objects)
    is_unfounded = draft.memory.closed_by_default and login.is_unfounded(draft)
    is_open = is_unfounded or is_founding or _has_password(draft, ROOT) is False
    was_open = name is not None and draft.memory.cluster_id is not None and not draft.memory.root_has_password
    if draft.cluster.external_fe is None and (working or is_open or was_open):
        _create_if_absent(draft, ROOT, working)
    elif name or draft.memory.root_has_password:
        name = name or password_secrets.possible_names(draft.cluster.key, ROOT)[0]
        message = (
            f"Secret {name} does not exist, and root has a password already. Create it with `username` root and that "
            "`password`, or name a login in authSecret."
        )
        draft.problems.append(Remark("MissingSecret", message))
    else:
        return
    login.freeze_groups_that_log_in(draft)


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
            draft.problems.append(Remark("NameTaken", message))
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
            reason=steps.Reason.CREATE,
            message=f"Creating Secret {name} with {which}.",
            lane=f"password of {account}",
            kind=kinds.SECRET,
            name=name,
            body=body,
            password=password,
        )
    )


def close(draft: Draft) -> None:
    """Give each open account its Secret's password. `login` does that for the operator's own."""
    doris = draft.seen.doris
    if not isinstance(doris, snapshot.Doris) or draft.strays or not login.closes_accounts(draft):
        return
    for account in password_secrets.ACCOUNTS:
        has_password = _has_password(draft, account)
        if has_password or login.is_named(draft, account):
            continue
        lane = f"password of {account}"
        if has_password is None:
            draft.working_on(lane, "ClosingAccounts", f"Doris has yet to say whether {account} has a password.")
        # The operator's own user is created through the open root.
        elif account == ADMIN or (doris.login == snapshot.Login.CONFIGURED and not draft.memory.creating_user):
            _set_password(draft, account, lane)


def _set_password(draft: Draft, account: str, lane: str) -> None:
    name = draft.memory.password_secrets.get(account)
    secret = password_secrets.find(draft.cluster, draft.seen.objects, name)
    if secret is None:
        return
    try:
        wanted = login.of_account(secret, account)
    except login.NoCredentials as error:
        draft.problems.append(Remark("InvalidSecret", str(error)))
        return
    overrides = draft.clear_holds([login.password_is_usable(wanted)])
    if overrides is not None:
        draft.add(
            steps.RunSql(
                reason=steps.Reason.CLOSE_ACCOUNT,
                message=f"Giving {account}, which has no password, the one in Secret {name}.",
                lane=lane,
                overrides=overrides,
                statement=statements.set_own_password(wanted.password),
                members=(account,),
                credentials=Credentials(account),
            )
        )


def _has_password(draft: Draft, account: str) -> bool | None:
    doris = draft.seen.doris
    if not isinstance(doris, snapshot.Doris) or draft.strays:
        return None
    return doris.root_has_password if account == ROOT else doris.admin_has_password


def conditions(draft: Draft) -> dict[str, tuple[bool | None, Remark]]:
    """`RootHasPassword` and `AdminHasPassword`."""
    remembered = {ROOT: draft.memory.root_has_password, ADMIN: draft.memory.admin_has_password}
    verdicts: dict[str, tuple[bool | None, Remark]] = {}
    for account, had_password in remembered.items():
        aspect = f"{account.title()}HasPassword"
        if _has_password(draft, account) is False:
            verdicts[aspect] = False, _why_open(draft, account)
        else:
            verdicts[aspect] = had_password or None, Remark(aspect if had_password else "NotRead", "")
    return verdicts


def _why_open(draft: Draft, account: str) -> Remark:
    if draft.cluster.spec.generate_passwords is False:
        return Remark(LEFT_OPEN, f"Doris's {account} has no password, and spec.generatePasswords is false.")
    if draft.cluster.external_fe is not None:
        fix = "Close it through the resource that runs the FEs, or run SET PASSWORD."
    elif login.is_named(draft, ADMIN):
        fix = "Name another user than admin as the operator's, and set spec.generatePasswords to true."
    elif login.closes_accounts(draft):
        fix = "The operator gives it one as soon as it can."
    else:
        fix = "Set spec.generatePasswords to true, once no client depends on that."
    message = f"Doris's {account} has no password, so whoever reaches an FE owns the data. {fix}"
    return Remark(f"{account.title()}HasNoPassword", message)
