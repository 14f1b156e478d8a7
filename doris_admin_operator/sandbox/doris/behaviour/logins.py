"""Who may log in, and what an account's password policy forbids."""

from doris_admin_operator.sandbox.doris import errors
from doris_admin_operator.sandbox.doris.state import processes, users
from doris_admin_operator.sandbox.doris.state.cluster import ClusterState

_TOO_MANY_CONNECTIONS = 1203
_PASSWORD_EXPIRED = 1862
_ACCOUNT_LOCKED = 3955


def check(cluster: ClusterState, frontend: processes.Process, name: str, password_hash: str) -> None:
    """Raise the FE's refusal of this login, if it has one.

    Each FE counts an account's failures for itself, until it restarts. A good login does not clear the count.
    """
    account, now = cluster.accounts_on(frontend).get(name), cluster.world.now
    if account is None or account.password_hash != password_hash:
        if account and len(frontend.failed_logins.get(name, ())) < account.policy.failures_to_lock:
            frontend.failed_logins.setdefault(name, []).append(now)
        using = "YES" if password_hash or account is None else "NO"
        message = f"Access denied for user '{name}@127.0.0.1' (using password: {using})"
        raise errors.SqlError(errors.ACCESS_DENIED, message)
    if now >= account.policy.expires_at:
        message = (
            "Your password has expired. To log in you must change it using a client that supports expired passwords."
        )
        raise errors.SqlError(_PASSWORD_EXPIRED, message)
    if failures := frontend.failed_logins.get(name):
        _check_lock(account, failures, now)
    current = sum(client.user == name for client in frontend.clients.values())
    if current >= (limit := account.max_connections):
        message = f"Reach limit of connections. Total: 1024, User: {limit}, Current: {current}"
        raise errors.SqlError(_TOO_MANY_CONNECTIONS, message)


def _check_lock(account: users.User, failures: list[float], now: float) -> None:
    policy = account.policy
    remaining = int(failures[-1] + policy.lock_seconds - now)
    if len(failures) >= policy.failures_to_lock and remaining > 0:
        raise errors.SqlError(
            _ACCOUNT_LOCKED,
            f"Access denied for user '{account.name}'@'%'. Account is blocked for {policy.lock_seconds} second(s) "
            f"({remaining} second(s) remaining) due to {len(failures)} consecutive failed logins.",
        )


def change_password(account: users.User, password_hash: str) -> None:
    policy = account.policy
    if password_hash in policy.recent_hashes:
        raise errors.refusal(
            f"Cannot use these credentials for '{account.name}'@'%' because they contradict the password history policy"
        )
    if policy.history:
        policy.recent_hashes = [*policy.recent_hashes, password_hash][-policy.history :]
    account.password_hash = password_hash
