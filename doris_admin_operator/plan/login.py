"""The operator's own login: finding one that works, and bringing Doris to the one that the spec names.

A Secret of ours keeps the password that last worked, since a rotation needs it after the user's Secret has changed.
The next password is stored there before it is set, so a crash at any point leaves one that works.
"""

import base64
import contextlib

from doris_admin_operator.api import kinds
from doris_admin_operator.api.cluster import groups, settings
from doris_admin_operator.doris import errors, statements
from doris_admin_operator.doris.credentials import Credentials
from doris_admin_operator.plan import memory, password_secrets, snapshot, steps
from doris_admin_operator.plan.draft import Draft, Remark
from doris_admin_operator.plan.holds import Guard, Hold
from doris_admin_operator.plan.password_secrets import ADMIN, ROOT
from doris_admin_operator.plan.roster import Node, Roster
from doris_admin_operator.plan.snapshot import Login
from doris_admin_operator.render import environment, inputs, metadata

PURPOSE = "credentials"
OPEN_ROOT = Credentials(ROOT)
_LANE = "login"
_AS_ROOT = (Login.OPEN_ROOT, Login.GENERATED_ROOT)


class NoCredentials(Exception):
    pass


class NotText(NoCredentials):
    pass


class NoGeneratedSecret(NoCredentials):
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


def of_account(secret: kinds.Object, account: str) -> Credentials:
    """The login in the Secret of root or admin. Raises NoCredentials."""
    password = secret_text(secret, "password")
    if password is None or secret_text(secret, "username") != account:
        name = secret["metadata"]["name"]
        raise NoCredentials(f"Secret {name} must have the `username` {account}, and that user's `password`.")
    return Credentials(account, password)


def configured(cluster: groups.Cluster, objects: snapshot.Objects, remembered: memory.Memory) -> Credentials:
    """The login that the operator and the pods are to use. Raises NoCredentials."""
    if name := password_secrets.for_pods(cluster, objects, remembered):
        if generated := password_secrets.find(cluster, objects, name):
            return of_account(generated, ROOT)
        raise NoGeneratedSecret(f"Secret {name}, which holds root's password, does not exist.")
    if not cluster.auth_secret:
        return Credentials(*cluster.admin_user) if cluster.admin_user else OPEN_ROOT
    secret = objects.referenced.get((kinds.SECRET, cluster.key.namespace, cluster.auth_secret))
    if secret is None:
        raise NoCredentials(f"authSecret: Secret {cluster.auth_secret} does not exist.")
    password = secret_text(secret, "password")
    if password is None:
        raise NoCredentials(f"authSecret: Secret {cluster.auth_secret} has no key `password`. Add it, and `username`.")
    return Credentials(secret_text(secret, "username") or ROOT, password)


def generated_root(cluster: groups.Cluster, objects: snapshot.Objects, remembered: memory.Memory) -> Credentials | None:
    secret = password_secrets.find(cluster, objects, password_secrets.chosen(cluster, objects, remembered, ROOT))
    with contextlib.suppress(NoCredentials):
        return of_account(secret, ROOT) if secret else None
    return None


def candidates(
    cluster: groups.Cluster, objects: snapshot.Objects, remembered: memory.Memory
) -> dict[Credentials, Login]:
    """The logins to try, in order. Like the entry scripts, it falls back on a root that has no password yet."""
    wanted = configured(cluster, objects, remembered)
    found = {wanted: Login.CONFIGURED}
    for password in _stored_passwords(objects, wanted.user):
        found.setdefault(Credentials(wanted.user, password), Login.PREVIOUS)
    if root := generated_root(cluster, objects, remembered):
        found.setdefault(root, Login.PREVIOUS if wanted.user == ROOT else Login.GENERATED_ROOT)
    found.setdefault(OPEN_ROOT, Login.OPEN_ROOT)
    return found


def remedy(cluster: groups.Cluster, objects: snapshot.Objects, remembered: memory.Memory) -> str:
    """What a person does when Doris refuses every login that the operator has."""
    if password_secrets.names_a_login(cluster):
        return "Correct authSecret or adminUser, or that user's password in Doris."
    if name := password_secrets.for_pods(cluster, objects, remembered):
        return f"Put the password that root has into Secret {name}, or name a login in authSecret."
    if cluster.external_fe:
        return "Name a login of that Doris in authSecret, such as the Secret <name>-root of the resource with the FEs."
    return "Name a Secret with root's `username` and `password` in authSecret."


def _stored_passwords(objects: snapshot.Objects, user: str) -> list[str]:
    """The one that last worked, then the one that was about to be set."""
    stored, found = objects.credentials or {}, []
    for key in ("password", "next"):
        # We store only text. Anything else is not a login that worked, and is written over.
        with contextlib.suppress(NotText):
            if secret_text(stored, "username") == user and (password := secret_text(stored, key)) is not None:
                found.append(password)
    return found


def stored_root_password(objects: snapshot.Objects) -> str | None:
    return next(filter(None, reversed(_stored_passwords(objects, ROOT))), None)


def is_named(draft: Draft, user: str) -> bool:
    """Whether the operator's own login is that user's. One that cannot be read may be anybody's."""
    try:
        return _wanted(draft).user == user
    except NoCredentials:
        return True


def closes_accounts(draft: Draft) -> bool:
    return password_secrets.closes_accounts(draft.cluster, draft.seen.objects, draft.memory)


def is_unfounded(draft: Draft) -> bool:
    """Whether no FE can have started yet."""
    has_run = any(node.pod or node.claims for node in draft.nodes(groups.Role.FE))
    return draft.memory.cluster_id is None and not has_run


def lacks_login(draft: Draft, node: Node) -> bool:
    """Whether a pod was made before root had a Secret, so that its entry script does not know the password."""
    name = draft.cluster.generated_login
    if name is None or node.pod is None or not inputs.logs_in(node.roster.group):
        return False
    if draft.cluster.spec.generate_passwords is False and not draft.memory.root_has_password:
        return False
    return not password_secrets.is_mounted(name, node.pod.body["spec"])


def would_lock_out(draft: Draft, each: Roster) -> bool:
    """Whether a new pod of the group would start with a password that Doris does not accept."""
    if draft.doris is None or each.live is None or not inputs.logs_in(each.group):
        return False
    if draft.doris.login == Login.PREVIOUS:
        return True
    if each.fingerprint or draft.cluster.login_secret or not draft.cluster.admin_user:
        return False
    # A frozen template keeps the password that was written into it.
    written = environment.password_in(each.live["spec"]["template"]["spec"], each.group.container)
    return written not in (None, environment.literal(draft.cluster.admin_user[1]))


def _wanted(draft: Draft) -> Credentials:
    return configured(draft.cluster, draft.seen.objects, draft.memory)


def check(draft: Draft) -> None:
    """Report the login. Doris counts as unknown while it refuses the user that the spec names."""
    try:
        wanted = _wanted(draft)
    except NoGeneratedSecret:
        return
    except NoCredentials as error:
        if not any(problem.message.startswith("authSecret") for problem in draft.problems):
            draft.problems.append(Remark("InvalidSecret", str(error)))
        if isinstance(error, NotText) or draft.cluster.generated_login:
            # A new pod's entry script would give Doris a login that the operator cannot use.
            freeze_groups_that_log_in(draft)
        return
    if _is_admin(wanted):
        _refuse_admin(draft)
    if draft.doris and draft.doris.login in _AS_ROOT and wanted.user != ROOT:
        draft.doris = None
        refusal = f"Doris refuses the login of user {wanted.user}. Correct the credentials, or that user's password."
        draft.unknown = Remark(snapshot.Cause.LOGIN_REFUSED, refusal)


def _is_admin(wanted: Credentials) -> bool:
    return wanted.user.lower() == ADMIN


def _refuse_admin(draft: Draft) -> None:
    field = "authSecret" if draft.cluster.auth_secret else "adminUser.name"
    message = f"{field}: admin cannot be the operator's user. {settings.NOT_ADMIN}."
    draft.problems.append(Remark("AdminIsNoOperator", message))
    if is_unfounded(draft):
        # Nothing could close the cluster that these pods would found.
        freeze_groups_that_log_in(draft)


def converge(draft: Draft) -> None:
    doris = draft.seen.doris
    if not isinstance(doris, snapshot.Doris) or draft.strays:
        return
    try:
        wanted = _wanted(draft)
    except NoCredentials:
        # Its Secret has changed since Doris was read.
        return
    closes = closes_accounts(draft)
    if _is_admin(wanted) or (
        closes and not (password_secrets.names_a_login(draft.cluster) or draft.cluster.generated_login)
    ):
        return
    if closes and not wanted.password and doris.login != Login.PREVIOUS:
        message = (
            f"User {wanted.user} is not left open: the spec gives it an empty password. Choose another, or set "
            "spec.generatePasswords to false."
        )
        draft.clear_holds([Hold(Guard.PASSWORD_IS_USABLE, wanted.user, message)])
        return
    root = as_root(draft, doris)
    draft.memory.creating_user &= root is not None
    if root and wanted.user != ROOT and (doris.login in _AS_ROOT or draft.memory.creating_user):
        _create_user(draft, wanted, root)
    elif doris.login == Login.CONFIGURED:
        _store(draft, {"username": doris.credentials.user, "password": doris.credentials.password})
    elif wanted.user == doris.credentials.user and _may_set_password(draft, doris):
        _rotate(draft, wanted, doris)


def as_root(draft: Draft, doris: snapshot.Doris) -> Credentials | None:
    """Root's login, as far as the operator knows it."""
    if doris.credentials.user == ROOT:
        return doris.credentials
    if doris.root_has_password is False:
        return OPEN_ROOT
    return generated_root(draft.cluster, draft.seen.objects, draft.memory)


def _may_set_password(draft: Draft, doris: snapshot.Doris) -> bool:
    """An adopted or external root without a password is only reported, unless the spec says to close it."""
    cluster = draft.cluster
    if cluster.generated_login and cluster.external_fe:
        return False
    if not cluster.generated_login:
        was_founded = draft.memory.adoption is None and cluster.group(groups.Role.FE) is not None
        return doris.login == Login.PREVIOUS or was_founded or closes_accounts(draft)
    if doris.credentials != OPEN_ROOT:
        return True
    # A container that starts again without the password would be locked out, so its pod is replaced first.
    waiting = next((node for node in draft.nodes() if lacks_login(draft, node)), None)
    if waiting and closes_accounts(draft):
        draft.working_on(_LANE, "ClosingAccounts", f"Root gets its password once {waiting.name} has restarted with it.")
    return waiting is None and closes_accounts(draft)


def _create_user(draft: Draft, wanted: Credentials, root: Credentials) -> None:
    """The images create it too, but only once a second node starts, and only while root has no password."""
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
                credentials=root,
            )
        )


def _rotate(draft: Draft, wanted: Credentials, doris: snapshot.Doris) -> None:
    overrides = draft.clear_holds([password_is_usable(wanted)])
    if doris.login == Login.PREVIOUS:
        # A pod that started with the new password would be locked out, so none is made until Doris has it.
        freeze_groups_that_log_in(draft)
    if overrides is None or _name_is_taken(draft):
        return
    _store(draft, {"username": wanted.user, "password": doris.credentials.password, "next": wanted.password})
    name = draft.cluster.generated_login
    source = f"in Secret {name}" if name else "that the spec names"
    message = f"Setting the password of user {wanted.user} to the one {source}."
    reason = steps.Reason.CLOSE_ACCOUNT if name and doris.credentials == OPEN_ROOT else steps.Reason.ROTATE_PASSWORD
    statement = statements.set_own_password(wanted.password)
    draft.add(steps.RunSql(reason=reason, message=message, lane=_LANE, overrides=overrides, statement=statement))


def freeze_groups_that_log_in(draft: Draft) -> None:
    for each in draft.rosters:
        if inputs.logs_in(each.group):
            each.freeze()


def password_is_usable(wanted: Credentials) -> Hold | None:
    if wanted.password and not any(character.isspace() for character in wanted.password):
        return None
    fault = "has white space, which the images' entry scripts cannot pass on" if wanted.password else "is empty"
    message = f"The password of user {wanted.user} stays as it was: the new one {fault}. Choose another."
    return Hold(Guard.PASSWORD_IS_USABLE, wanted.user, message)


def _name_is_taken(draft: Draft) -> bool:
    stored = draft.seen.objects.credentials
    if stored is None or password_secrets.is_of(draft.cluster.key, stored):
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
