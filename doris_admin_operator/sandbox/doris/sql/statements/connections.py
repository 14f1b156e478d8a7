"""SHOW PROCESSLIST and KILL. Each FE numbers its own connections, and closes only those."""

from doris_admin_operator.sandbox.doris import errors
from doris_admin_operator.sandbox.doris.behaviour import formats
from doris_admin_operator.sandbox.doris.sql.calls import Call, Result, Row, Runs, Statement
from doris_admin_operator.sandbox.doris.state import processes, users

_COLUMNS = (
    *("CurrentConnected", "Id", "User", "Host", "LoginTime", "Catalog", "Db", "Command", "Time", "State", "QueryId"),
    *("TraceId", "Info", "FE", "CloudCluster"),
)


def _show(call: Call) -> Result:
    """List the connections of every FE, or before 4.0 of this one. Statements take no time, so the others sleep."""
    call.words.end()
    peers = [each for each in call.cluster.frontend_processes if each.ready and call.frontend.release.major >= 4]
    rows = [
        _row(call, frontend, client)
        for frontend in dict.fromkeys((call.frontend, *peers))
        for client in frontend.clients.values()
        if _may_handle(call, client)
    ]
    return Result(_COLUMNS, rows)


def _row(call: Call, frontend: processes.Process, client: processes.Client) -> Row:
    is_own = client is call.session.client
    return (
        *("Yes" if is_own else "No", str(client.id), client.user, "127.0.0.1:50000"),
        *(formats.time(client.logged_in_at, zone=call.cluster.zone), "internal", "", "Query" if is_own else "Sleep"),
        *(str(int(call.cluster.world.now - client.active_at)), "OK", "", "", "SHOW PROCESSLIST" if is_own else ""),
        *(frontend.launch.host, "NULL"),
    )


def _may_handle(call: Call, client: processes.Client) -> bool:
    return client.user == call.user.name or call.user.may(users.ADMIN)


def _kill(call: Call) -> None:
    call.words.accept("CONNECTION")
    number = call.words.number()
    call.words.end()
    if number not in call.frontend.clients:
        raise errors.refusal(f"Unknown thread id: {number}")
    if not _may_handle(call, call.frontend.clients[number]):
        raise errors.refusal(f"You are not owner of thread or query: {number}")
    del call.frontend.clients[number]


STATEMENTS = {"SHOW PROCESSLIST": Statement(_show, Runs.LOCALLY), "KILL": Statement(_kill, Runs.LOCALLY)}
