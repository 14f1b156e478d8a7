"""The operator's own login: bringing Doris to the one that the spec names.

A Secret of ours keeps the password that last worked, since a rotation needs it after the user's Secret has changed.
The next password is stored there before it is set, so a crash at any point leaves one that works.
"""

import base64

from doris_admin_operator.api import kinds
from doris_admin_operator.api.cluster import groups
from doris_admin_operator.doris import errors, statements
from doris_admin_operator.doris.credentials import Credentials
from doris_admin_operator.plan.facts import logins, password_secrets
from doris_admin_operator.plan.facts.password_secrets import ROOT
from doris_admin_operator.plan.facts.secret_values import NoCredentials
from doris_admin_operator.plan.guards import checking
from doris_admin_operator.plan.guards.password_is_usable import password_is_usable
from doris_admin_operator.plan.model import snapshot, stages, steps
from doris_admin_operator.plan.model.draft import Draft
from doris_admin_operator.plan.model.reasons import Reason
from doris_admin_operator.plan.model.snapshot import Login
from doris_admin_operator.plan.model.view import View
from doris_admin_operator.render import metadata

_LANE = "login"


def converge(draft: stages.SecretsProvided) -> stages.LoggedIn:
    """Create the operator's user, keep the login that works, or set the password that the spec names."""
    doris, wanted = draft.seen.doris, _to_manage(draft)
    if wanted is None or not isinstance(doris, snapshot.Doris):
        return stages.LoggedIn(draft)
    if logins.would_stay_open(draft, wanted):
        draft.record(checking.judge(draft, [password_is_usable(draft, wanted)]))
        return stages.LoggedIn(draft)
    root = logins.as_root(draft, doris)
    draft.memory.creating_user &= root is not None
    if root and wanted.user != ROOT and (doris.login in logins.AS_ROOT or draft.memory.creating_user):
        _create_user(draft, wanted, root)
    elif doris.login == Login.CONFIGURED:
        _store(draft, {"username": doris.credentials.user, "password": doris.credentials.password})
    elif wanted.user == doris.credentials.user and _may_set_password(draft, doris):
        _rotate(draft, wanted, doris)
        if doris.login == Login.PREVIOUS:
            # A pod that started with the new password would be locked out, so none is made until Doris has it.
            draft = logins.with_logins_frozen(draft)
    return stages.LoggedIn(draft)


def _to_manage(view: View) -> Credentials | None:
    """The login that Doris is to be brought to, if there is one and this Doris is the cluster's."""
    if view.strays:
        return None
    try:
        wanted = logins.wanted_login(view)
    except NoCredentials:
        # Its Secret has changed since Doris was read.
        return None
    has_a_source = password_secrets.names_a_login(view.cluster) or view.cluster.generated_login
    return None if logins.is_admin(wanted) or (logins.closes_accounts(view) and not has_a_source) else wanted


def _may_set_password(draft: Draft, doris: snapshot.Doris) -> bool:
    """Whether the operator may set its own user's password now.

    An adopted or external root without a password is only reported, unless the spec says to close it.
    """
    cluster = draft.cluster
    if cluster.generated_login and cluster.external_fe:
        return False
    if not cluster.generated_login:
        was_founded = draft.memory.adoption is None and cluster.group(groups.Role.FE) is not None
        return doris.login == Login.PREVIOUS or was_founded or logins.closes_accounts(draft)
    if doris.credentials != logins.OPEN_ROOT:
        return True
    # A container that starts again without the password would be locked out, so its pod is replaced first.
    waiting = next((node for node in draft.nodes() if logins.lacks_login(draft, node)), None)
    if waiting and logins.closes_accounts(draft):
        message = f"Root gets its password once {waiting.name} has restarted with it."
        draft.working_on(_LANE, Reason.CLOSING_ACCOUNTS, message)
    return waiting is None and logins.closes_accounts(draft)


def _create_user(draft: Draft, wanted: Credentials, root: Credentials) -> None:
    """Create the operator's user with NODE_PRIV.

    The images create it too, but only once a second node starts, and only while root has no password.
    """
    try:
        create_and_grant = statements.create_user(wanted.user, wanted.password), statements.grant_node_priv(wanted.user)
    except errors.Unsendable as error:
        draft.spec_error(Reason.INVALID_SECRET, f"The operator's user cannot be created: {error}")
        return
    granted = draft.outcome(steps.statement_key(create_and_grant[-1].name, wanted.user))
    draft.memory.creating_user = granted is None or granted.error is not None
    for statement in create_and_grant if draft.memory.creating_user else ():
        message = f"Creating user {wanted.user}, which the spec names, with NODE_PRIV."
        draft.add(
            steps.RunSql(
                reason=Reason.CREATE_USER,
                message=message,
                lane=_LANE,
                statement=statement,
                members=(wanted.user,),
                credentials=root,
            )
        )


def _rotate(draft: Draft, wanted: Credentials, doris: snapshot.Doris) -> None:
    """Store the wanted password beside the one that works, and then set it."""
    cleared = draft.record(checking.judge(draft, [password_is_usable(draft, wanted)]))
    if cleared is None or _name_is_taken(draft):
        return
    _store(draft, {"username": wanted.user, "password": doris.credentials.password, "next": wanted.password})
    name = draft.cluster.generated_login
    source = f"in Secret {name}" if name else "that the spec names"
    message = f"Setting the password of user {wanted.user} to the one {source}."
    reason = Reason.CLOSE_ACCOUNT if name and doris.credentials == logins.OPEN_ROOT else Reason.ROTATE_PASSWORD
    statement = statements.set_own_password(wanted.password)
    draft.add(
        steps.RunSql(reason=reason, message=message, lane=_LANE, overrides=cleared.overrides, statement=statement)
    )


def _name_is_taken(draft: Draft) -> bool:
    """Whether somebody else's Secret has the name of the one that keeps our login. If so, this reports it."""
    stored = draft.seen.objects.credentials
    if stored is None or password_secrets.is_of(draft.cluster.key, stored):
        return False
    message = (
        f"Secret {stored['metadata']['name']} is not the operator's, which needs that name to keep its login. Give "
        "the Secret another name."
    )
    draft.spec_error(Reason.NAME_TAKEN, message)
    return True


def _store(draft: Draft, values: dict[str, str]) -> None:
    data = {key: base64.b64encode(value.encode()).decode() for key, value in values.items()}
    if _name_is_taken(draft) or (draft.seen.objects.credentials or {}).get("data") == data:
        return
    name = draft.cluster.key.companion(logins.PURPOSE)
    body = {
        "apiVersion": "v1",
        "kind": "Secret",
        "metadata": metadata.lasting_metadata(draft.cluster, name),
        "data": data,
    }
    message = "Keeping the login that works."
    draft.add(steps.Apply(reason=Reason.RECORD, message=message, lane=_LANE, kind=kinds.SECRET, name=name, body=body))
