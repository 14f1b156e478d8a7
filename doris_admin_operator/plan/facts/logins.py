"""The logins that the operator knows: the one that the spec names, and those that may still work."""

import contextlib
from typing import TypeVar

from doris_admin_operator.api import kinds
from doris_admin_operator.api.cluster import groups
from doris_admin_operator.doris.credentials import Credentials
from doris_admin_operator.plan.facts import password_secrets, secret_values
from doris_admin_operator.plan.facts.password_secrets import ADMIN, ROOT
from doris_admin_operator.plan.facts.secret_values import NoCredentials, NotText
from doris_admin_operator.plan.model import snapshot
from doris_admin_operator.plan.model.memory_view import MemoryView
from doris_admin_operator.plan.model.roster import Node, Roster
from doris_admin_operator.plan.model.snapshot import Login
from doris_admin_operator.plan.model.view import View
from doris_admin_operator.render import environment, inputs

PURPOSE = "credentials"
OPEN_ROOT = Credentials(ROOT)
AS_ROOT = (Login.OPEN_ROOT, Login.GENERATED_ROOT)

_View = TypeVar("_View", bound=View)


class MissingSecret(NoCredentials):
    """The Secret does not exist. The stage that provides or resolves it reports that."""


def of_account(secret: kinds.Object, account: str) -> Credentials:
    """The login in the Secret of root or admin. Raises NoCredentials."""
    password = secret_values.text(secret, "password")
    if password is None or secret_values.text(secret, "username") != account:
        name = secret["metadata"]["name"]
        raise NoCredentials(f"Secret {name} must have the `username` {account}, and that user's `password`.")
    return Credentials(account, password)


def configured(cluster: groups.Cluster, objects: snapshot.Objects, remembered: MemoryView) -> Credentials:
    """The login that the operator and the pods are to use. Raises NoCredentials."""
    if name := password_secrets.for_pods(cluster, objects, remembered):
        if generated := password_secrets.find(cluster, objects, name):
            return of_account(generated, ROOT)
        raise MissingSecret(f"Secret {name}, which holds root's password, does not exist.")
    if not cluster.auth_secret:
        return Credentials(*cluster.admin_user) if cluster.admin_user else OPEN_ROOT
    secret = objects.referenced.get((kinds.SECRET, cluster.key.namespace, cluster.auth_secret))
    if secret is None:
        raise MissingSecret(f"authSecret: Secret {cluster.auth_secret} does not exist.")
    password = secret_values.text(secret, "password")
    if password is None:
        raise NoCredentials(f"authSecret: Secret {cluster.auth_secret} has no key `password`. Add it, and `username`.")
    return Credentials(secret_values.text(secret, "username") or ROOT, password)


def wanted_login(view: View) -> Credentials:
    """The login that this view's cluster is to use. Raises NoCredentials."""
    return configured(view.cluster, view.seen.objects, view.memory)


def generated_root(cluster: groups.Cluster, objects: snapshot.Objects, remembered: MemoryView) -> Credentials | None:
    """Root's login from the Secret that was chosen for it, if that exists and can be used."""
    secret = password_secrets.find(cluster, objects, password_secrets.chosen(cluster, objects, remembered, ROOT))
    with contextlib.suppress(NoCredentials):
        return of_account(secret, ROOT) if secret else None
    return None


def candidates(cluster: groups.Cluster, objects: snapshot.Objects, remembered: MemoryView) -> dict[Credentials, Login]:
    """The logins to try, in order. Like the entry scripts, it falls back on a root that has no password yet."""
    wanted = configured(cluster, objects, remembered)
    found = {wanted: Login.CONFIGURED}
    for password in _stored_passwords(objects, wanted.user):
        found.setdefault(Credentials(wanted.user, password), Login.PREVIOUS)
    if root := generated_root(cluster, objects, remembered):
        found.setdefault(root, Login.PREVIOUS if wanted.user == ROOT else Login.GENERATED_ROOT)
    found.setdefault(OPEN_ROOT, Login.OPEN_ROOT)
    return found


def remedy(cluster: groups.Cluster, objects: snapshot.Objects, remembered: MemoryView) -> str:
    """What a person does when Doris refuses every login that the operator has."""
    if password_secrets.names_a_login(cluster):
        return "Correct authSecret or adminUser, or that user's password in Doris."
    if name := password_secrets.for_pods(cluster, objects, remembered):
        return f"Put the password that root has into Secret {name}, or name a login in authSecret."
    if cluster.external_fe:
        return "Name a login of that Doris in authSecret, such as the Secret <name>-root of the resource with the FEs."
    return "Name a Secret with root's `username` and `password` in authSecret."


def _stored_passwords(objects: snapshot.Objects, user: str) -> list[str]:
    """The user's passwords in our own Secret: the one that last worked, then the one that was about to be set."""
    stored, found = objects.credentials or {}, []
    for key in ("password", "next"):
        # We store only text. Anything else is not a login that worked, and is written over.
        with contextlib.suppress(NotText):
            is_theirs = secret_values.text(stored, "username") == user
            if is_theirs and (password := secret_values.text(stored, key)) is not None:
                found.append(password)
    return found


def stored_root_password(objects: snapshot.Objects) -> str | None:
    """Root's latest password in our own Secret, if that has one."""
    return next(filter(None, reversed(_stored_passwords(objects, ROOT))), None)


def is_named(view: View, user: str) -> bool:
    """Whether the operator's own login is that user's. One that cannot be read may be anybody's."""
    try:
        return wanted_login(view).user == user
    except NoCredentials:
        return True


def is_admin(wanted: Credentials) -> bool:
    """Whether the login is that of Doris's built-in admin, in any case of letters."""
    return wanted.user.lower() == ADMIN


def closes_accounts(view: View) -> bool:
    """Whether the operator gives a password to an account that has none."""
    return password_secrets.closes_accounts(view.cluster, view.seen.objects, view.memory)


def lacks_login(view: View, node: Node) -> bool:
    """Whether a pod was made before root had a Secret, so that its entry script does not know the password."""
    name = view.cluster.generated_login
    if name is None or node.pod is None or not inputs.logs_in(node.roster.group):
        return False
    if view.cluster.spec.generate_passwords is False and not view.memory.root_has_password:
        return False
    return not password_secrets.is_mounted(name, node.pod.body["spec"])


def would_lock_out(view: View, roster: Roster) -> bool:
    """Whether a new pod of the group would start with a password that Doris does not accept."""
    if view.doris is None or roster.live is None or not inputs.logs_in(roster.group):
        return False
    if view.doris.login == Login.PREVIOUS:
        return True
    if roster.fingerprint or view.cluster.login_secret or not view.cluster.admin_user:
        return False
    # A frozen template keeps the password that was written into it.
    written = environment.password_in(roster.live["spec"]["template"]["spec"], roster.group.container)
    return written not in (None, environment.literal(view.cluster.admin_user[1]))


def as_root(view: View, doris: snapshot.Doris) -> Credentials | None:
    """Root's login, as far as the operator knows it."""
    if doris.credentials.user == ROOT:
        return doris.credentials
    if doris.root_has_password is False:
        return OPEN_ROOT
    return generated_root(view.cluster, view.seen.objects, view.memory)


def has_password(view: View, account: str) -> bool | None:
    """Whether root or admin has a password. None while Doris has not said, or an FE has a cluster of its own."""
    doris = view.seen.doris
    if not isinstance(doris, snapshot.Doris) or view.strays:
        return None
    return doris.root_has_password if account == ROOT else doris.admin_has_password


def would_stay_open(view: View, login: Credentials) -> bool:
    """Whether this is the operator's own login, has never had a password, and is not meant to be open."""
    has_had_one = isinstance(view.seen.doris, snapshot.Doris) and view.seen.doris.login == Login.PREVIOUS
    return not login.password and not has_had_one and is_named(view, login.user) and closes_accounts(view)


def with_logins_frozen(view: _View) -> _View:
    """This view with each group frozen whose pods log in to Doris."""
    return view.with_rosters(*(roster.frozen() for roster in view.rosters if inputs.logs_in(roster.group)))
