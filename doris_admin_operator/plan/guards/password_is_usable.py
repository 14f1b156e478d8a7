"""The guard `password_is_usable`. A password must close its account, and get through the images' entry scripts."""

from doris_admin_operator.doris.credentials import Credentials
from doris_admin_operator.plan.facts import logins
from doris_admin_operator.plan.model.holds import Guard, Hold
from doris_admin_operator.plan.model.view import View


def password_is_usable(view: View, login: Credentials) -> Hold | None:
    """Hold a password that is empty or has white space."""
    if login.password and not any(character.isspace() for character in login.password):
        return None
    if logins.would_stay_open(view, login):
        message = (
            f"User {login.user} is not left open: the spec gives it an empty password. Choose another, or set "
            "spec.generatePasswords to false."
        )
    else:
        fault = "has white space, which the images' entry scripts cannot pass on" if login.password else "is empty"
        message = f"The password of user {login.user} stays as it was: the new one {fault}. Choose another."
    return Hold(Guard.PASSWORD_IS_USABLE, login.user, message)
