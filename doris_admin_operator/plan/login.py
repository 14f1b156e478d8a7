"""The operator's own login: finding one that works, and bringing Doris to the one that the spec names.

A Secret of ours keeps the password that last worked, since a rotation needs it after the user's Secret has changed.
The next password is stored there before it is set, so a crash at any point leaves one that works.
"""

import base64
import contextlib

from doris_admin_operator.api import groups, kinds, names
from doris_admin_operator.doris import errors, statements
from doris_admin_operator.doris.credentials import Credentials
from doris_admin_operator.plan import snapshot, steps
from doris_admin_operator.plan.draft import Draft, Remark
from doris_admin_operator.plan.holds import Guard, Hold
from doris_admin_operator.plan.snapshot import Login
from doris_admin_operator.render import inputs, metadata

PURPOSE = "credentials"
OPEN_ROOT = Credentials("root")
ROOT_IS_OPEN = "RootHasNoPassword"
_LANE = "login"


class NoCredentials(Exception):
    pass


class NotText(NoCredentials):
    pass


def secret_bytes(secret: kinds.Object, key: str) -> bytes | None:
    """As the entry scripts read it, which is without final line feeds."""
    encoded = (secret.get("data") or {}).get(key)
    return None if encoded is None else base64.b64decode(encoded).rstrip(b"\n")


def secret_text(secret: kinds.Object, key: str) -> str | None:
    """Raises NotText, which says nothing of the value."""
    value = secret_bytes(secret, key)
    with contextlib.suppress(UnicodeDecodeError):
        return None if value is None else value.decode()
    raise NotText(f"Key `{key}` of Secret {secret['metadata']['name']} is not UTF-8 text. Store it as UTF-8.")


def configured(cluster: groups.Cluster, objects: snapshot.Objects) -> Credentials:
    if not cluster.auth_secret:
        return Credentials(*cluster.admin_user) if cluster.admin_user else OPEN_ROOT
    secret = objects.referenced.get((kinds.SECRET, cluster.key.namespace, cluster.auth_secret))
    if secret is None:
        raise NoCredentials(f"authSecret: Secret {cluster.auth_secret} does not exist.")
    password = secret_text(secret, "password")
    if password is None:
        raise NoCredentials(f"authSecret: Secret {cluster.auth_secret} has no key `password`. Add it, and `username`.")
    return Credentials(secret_text(secret, "username") or OPEN_ROOT.user, password)


def candidates(cluster: groups.Cluster, objects: snapshot.Objects) -> dict[Credentials, Login]:
    """The logins to try, in order. Like the entry scripts, it falls back on a root that has no password yet."""
    wanted = configured(cluster, objects)
    found = {wanted: Login.CONFIGURED}
    stored = objects.credentials or {}
    for key in ("password", "next"):
        # We store only text. Anything else is not a login that worked, and is written over.
        with contextlib.suppress(NotText):
            if secret_text(stored, "username") == wanted.user and (password := secret_text(stored, key)) is not None:
                found.setdefault(Credentials(wanted.user, password), Login.PREVIOUS)
    found.setdefault(OPEN_ROOT, Login.OPEN_ROOT)
    return found


def check(draft: Draft) -> None:
    """Report the login. Doris counts as unknown while it refuses the user that the spec names."""
    try:
        wanted = configured(draft.cluster, draft.seen.objects)
    except NoCredentials as error:
        if not any(problem.message.startswith("authSecret") for problem in draft.problems):
            draft.problems.append(Remark("InvalidSecret", str(error)))
        if isinstance(error, NotText):
            # A new pod's entry script would give Doris a login that the operator cannot use.
            _freeze_groups_that_log_in(draft)
        return
    if draft.doris is None:
        return
    draft.memory.root_has_password |= bool(draft.doris.root_has_password)
    if draft.doris.root_has_password is False:
        fix = "Name root in authSecret, or run SET PASSWORD as root."
        draft.warn(ROOT_IS_OPEN, f"Doris's root has no password, so whoever reaches an FE owns the cluster. {fix}")
    if draft.doris.login == Login.OPEN_ROOT and wanted.user != OPEN_ROOT.user:
        draft.doris = None
        refusal = f"Doris refuses the login of user {wanted.user}. Correct the credentials, or that user's password."
        draft.unknown = Remark(snapshot.Cause.LOGIN_REFUSED, refusal)


def converge(draft: Draft) -> None:
    doris = draft.seen.doris
    if not isinstance(doris, snapshot.Doris) or draft.strays:
        return
    wanted = configured(draft.cluster, draft.seen.objects)
    draft.memory.creating_user &= doris.root_has_password is False
    if wanted.user != OPEN_ROOT.user and (doris.login == Login.OPEN_ROOT or draft.memory.creating_user):
        _create_user(draft, wanted)
    elif doris.login == Login.CONFIGURED:
        _store(draft, {"username": wanted.user, "password": wanted.password})
    elif doris.login == Login.PREVIOUS or (draft.memory.adoption is None and draft.cluster.group(groups.Role.FE)):
        # An adopted or external root without a password is only reported: clients may depend on it.
        _rotate(draft, wanted, doris)


def _create_user(draft: Draft, wanted: Credentials) -> None:
    """The images create it too, but only once a second node starts."""
    try:
        both = statements.create_user(wanted.user, wanted.password), statements.grant_node_priv(wanted.user)
    except errors.Unsendable as error:
        draft.problems.append(Remark("InvalidSecret", f"The operator's user cannot be created: {error}"))
        return
    granted = draft.outcome(steps.statement_key(both[-1].name, wanted.user))
    draft.memory.creating_user = granted is None or granted.error is not None
    for statement in both if draft.memory.creating_user else ():
        message = f"Creating user {wanted.user}, which the spec names, with NODE_PRIV."
        draft.add(
            steps.RunSql(
                reason=steps.Reason.CREATE_USER,
                message=message,
                lane=_LANE,
                statement=statement,
                members=(wanted.user,),
                credentials=OPEN_ROOT,
            )
        )


def _rotate(draft: Draft, wanted: Credentials, doris: snapshot.Doris) -> None:
    overrides = draft.clear_holds([_password_is_usable(wanted)])
    if doris.login == Login.PREVIOUS:
        # A pod that started with the new password would be locked out, so none is made until Doris has it.
        _freeze_groups_that_log_in(draft)
    if overrides is None or _name_is_taken(draft):
        return
    _store(draft, {"username": wanted.user, "password": doris.credentials.password, "next": wanted.password})
    message = f"Setting the password of user {wanted.user} to the one that the spec names."
    statement = statements.set_own_password(wanted.password)
    draft.add(
        steps.RunSql(
            reason=steps.Reason.ROTATE_PASSWORD, message=message, lane=_LANE, overrides=overrides, statement=statement
        )
    )


def _freeze_groups_that_log_in(draft: Draft) -> None:
    for each in draft.rosters:
        if inputs.logs_in(each.group):
            each.freeze()


def _password_is_usable(wanted: Credentials) -> Hold | None:
    if wanted.password and not any(character.isspace() for character in wanted.password):
        return None
    fault = "has white space, which the images' entry scripts cannot pass on" if wanted.password else "is empty"
    message = f"The password of user {wanted.user} stays as it was: the new one {fault}. Choose another."
    return Hold(Guard.PASSWORD_IS_USABLE, wanted.user, message)


def _name_is_taken(draft: Draft) -> bool:
    stored, ours = draft.seen.objects.credentials, names.owned_labels(draft.cluster.key)
    if stored is None or ours.items() <= (stored["metadata"].get("labels") or {}).items():
        return False
    message = (
        f"Secret {stored['metadata']['name']} is not the operator's, which needs that name to keep its login. Give "
        "the Secret another name."
    )
    draft.problems.append(Remark("NameTaken", message))
    return True


def _store(draft: Draft, values: dict[str, str]) -> None:
    data = {key: base64.b64encode(value.encode()).decode() for key, value in values.items()}
    if _name_is_taken(draft) or (draft.seen.objects.credentials or {}).get("data") == data:
        return
    name = draft.cluster.key.companion(PURPOSE)
    body = {
        "apiVersion": "v1",
        "kind": "Secret",
        "metadata": metadata.lasting_metadata(draft.cluster, name),
        "data": data,
    }
    message = "Keeping the login that works."
    draft.add(
        steps.Apply(reason=steps.Reason.RECORD, message=message, lane=_LANE, kind=kinds.SECRET, name=name, body=body)
    )
