"""Which Secrets hold the passwords, which accounts have one, and whether the operator's own login can be used."""

from dataclasses import replace

from doris_admin_operator.api.cluster import groups, settings
from doris_admin_operator.plan.facts import founding, logins, password_secrets
from doris_admin_operator.plan.facts.password_secrets import ROOT
from doris_admin_operator.plan.facts.secret_values import NoCredentials, NotText
from doris_admin_operator.plan.model import snapshot, stages
from doris_admin_operator.plan.model.reasons import Reason, Remark
from doris_admin_operator.plan.model.view import View


def choose_secrets(draft: stages.LinedUp) -> stages.LoginChosen:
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
        draft = replace(draft, cluster=draft.seen.results.call(None, _logging_in_with, cluster, name))
    return stages.LoginChosen(draft)


def _logging_in_with(cluster: groups.Cluster, secret: str) -> groups.Cluster:
    return replace(cluster, generated_login=secret)


def check_login(draft: stages.MembersFound) -> stages.Identified:
    """Report a login that cannot be used. Doris counts as unknown while it refuses the user that the spec names."""
    try:
        wanted = logins.wanted_login(draft)
    except logins.MissingSecret:
        return stages.Identified(draft)
    except NoCredentials as error:
        draft.spec_error(Reason.INVALID_SECRET, str(error))
        # A new pod's entry script would give Doris a login that the operator cannot use.
        is_harmful = isinstance(error, NotText) or draft.cluster.generated_login
        return stages.Identified(logins.with_logins_frozen(draft) if is_harmful else draft)
    if logins.is_admin(wanted):
        field = "authSecret" if draft.cluster.auth_secret else "adminUser.name"
        message = f"{field}: admin cannot be the operator's user. {settings.NOT_ADMIN}."
        draft.spec_error(Reason.ADMIN_IS_NO_OPERATOR, message)
        if founding.is_unfounded(draft):
            # Nothing could close the cluster that these pods would found.
            draft = logins.with_logins_frozen(draft)
    if draft.doris and draft.doris.login in logins.AS_ROOT and wanted.user != ROOT:
        refusal = f"Doris refuses the login of user {wanted.user}. Correct the credentials, or that user's password."
        draft = replace(draft, doris=None, unknown=Remark(snapshot.Cause.LOGIN_REFUSED, refusal))
    return stages.Identified(draft)


def record(draft: stages.Adopted) -> stages.Surveyed:
    """Remember the accounts that have a password, so that they are not tried without one again."""
    if draft.doris:
        draft.memory.root_has_password |= bool(draft.doris.root_has_password)
        draft.memory.admin_has_password |= bool(draft.doris.admin_has_password)
        draft.memory.closed_by_default |= _root_has_our_password(draft, draft.doris)
    return stages.Surveyed(draft)


def _root_has_our_password(view: View, doris: snapshot.Doris) -> bool:
    """Whether the operator founded this cluster, and root has the password that the spec names."""
    was_founded = view.seen.memory is not None and view.memory.adoption is None and not view.cluster.external_fe
    if not was_founded or doris.login != snapshot.Login.CONFIGURED:
        return False
    return doris.credentials.user == ROOT and bool(doris.credentials.password)
