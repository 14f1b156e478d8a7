"""ALTER SYSTEM and CANCEL DECOMMISSION."""

from doris_admin_operator.sandbox.doris import errors
from doris_admin_operator.sandbox.doris.behaviour import formats
from doris_admin_operator.sandbox.doris.behaviour.data import allocations
from doris_admin_operator.sandbox.doris.behaviour.members import cloud, elections, membership
from doris_admin_operator.sandbox.doris.sql.calls import Call, Statement
from doris_admin_operator.sandbox.doris.state import members, users


def _address(text: str) -> members.Address:
    address = members.parse_address(text)
    if address is None:
        raise errors.refusal(f"Invalid host port: {text}")
    return address


def _read_addresses(call: Call) -> list[members.Address]:
    return [_address(text) for text in call.words.several(call.words.raw_string)]


def _read_backends(call: Call) -> list[members.Backend]:
    """Read a list of backends, by address or id, and look them up in the master's own view."""
    found = []
    for text in call.words.several(call.words.raw_string):
        if text.isdecimal():
            backend = call.cluster.backends.get(int(text))
        else:
            backend = call.cluster.backends_by_address.get(_address(text))
        if backend is None:
            lacking = "Backend does not exist" if "DECOMMISSION" in call.opening else "backend does not exists"
            raise errors.refusal(f"{lacking}[{text}]")
        if backend not in found:
            found.append(backend)
    return found


def _take_tags(properties: dict[str, str]) -> dict[str, str]:
    """Remove the tags from the properties, and return them by type."""
    keys = [key for key in properties if key.startswith("tag.") and key.count(".") == 1]
    return {key.removeprefix("tag."): allocations.checked_tag(properties.pop(key)) for key in keys}


def _add_frontend(call: Call) -> None:
    role, address = call.opening.split()[-1], _address(call.words.raw_string())
    call.words.end()
    if call.cluster.cloud:
        cloud.add_frontend(call.cluster, role, address)
    elif known := call.cluster.frontend_at(address):
        raise errors.refusal(
            f"frontend already exists name: {known.name}, role: {known.role}, {address}, "
            f"is alive: {formats.flag(known.alive)}"
        )
    else:
        membership.add_frontend(call.cluster, role, address)


def _drop_frontend(call: Call) -> None:
    role, address = call.opening.split()[-1], _address(call.words.raw_string())
    call.words.end()
    frontend = membership.check_frontend_drop(call.cluster, call.frontend, role, address)
    if call.cluster.cloud:
        cloud.drop_frontend(call.cluster, address)
    else:
        membership.drop_frontend(call.cluster, frontend)
        elections.count_votes(call.cluster)


def _add_backends(call: Call) -> None:
    addresses = list(dict.fromkeys(_read_addresses(call)))
    properties = call.words.properties()
    call.words.end()
    group = properties.pop("tag.compute_group_name", cloud.DEFAULT_GROUP)
    tags = {"location": members.DEFAULT_LOCATION} | _take_tags(properties)
    if call.cluster.cloud:
        cloud.add_backends(call.cluster, addresses, group)
        return
    for address in addresses:
        if address in call.cluster.backends_by_address:
            raise errors.refusal(f"Same backend already exists[{address}]")
    for address in addresses:
        membership.add_backend(call.cluster, address).retag(tags)


def _refuse_drop(call: Call) -> None:
    raise errors.refusal(
        "It is highly NOT RECOMMENDED to use DROP BACKEND stmt. If you insist, use DROPP instead of DROP"
    )


def _drop_backends(call: Call) -> None:
    backends = _read_backends(call)
    call.words.end()
    drop = cloud.drop_backend if call.cluster.cloud else membership.drop_backend
    for backend in backends:
        drop(call.cluster, backend)


def _decommission(call: Call) -> None:
    backends = _read_backends(call)
    call.words.end()
    if call.cluster.cloud:
        for backend in backends:
            cloud.decommission(call.cluster, backend)
    else:
        membership.decommission(call.cluster, backends)


def _cancel_decommission(call: Call) -> None:
    if call.cluster.cloud:
        raise errors.refusal("Unsupported operation")
    backends = _read_backends(call)
    call.words.end()
    for backend in backends:
        backend.decommissioned, backend.wal_unknown_since = False, None
        call.cluster.journal()


def _modify_backends(call: Call) -> None:
    if call.cluster.cloud:
        raise errors.refusal("Modifying backends is not supported in cloud mode")
    backends = _read_backends(call)
    call.words.expect("SET")
    properties = dict(call.words.bracketed(call.words.pair))
    call.words.end()
    tags = _take_tags(properties)
    if tags and "location" not in tags:
        raise errors.refusal("Backend must have location type tag. Eg: 'tag.location' = 'xxx'.")
    if unknown := sorted(properties.keys() - {"disable_query", "disable_load"}):
        raise errors.refusal(f"unknown properties setting for key ({', '.join(unknown)})")
    for backend in backends:
        if tags:
            backend.retag(tags)
        backend.query_disabled = properties.get("disable_query", str(backend.query_disabled)).lower() == "true"
        backend.load_disabled = properties.get("disable_load", str(backend.load_disabled)).lower() == "true"
        call.cluster.journal()


def _add_brokers(call: Call) -> None:
    name, addresses = call.words.text(), _read_addresses(call)
    call.words.end()
    for address in addresses:
        if (name, address) in call.cluster.brokers:
            raise errors.refusal(f"Broker({address}) has already in brokers.")
    for address in addresses:
        call.cluster.brokers[name, address] = members.Broker(address=address, name=name)
        call.cluster.hosts.add(address.host)
    call.cluster.broker_names.add(name)
    call.cluster.journal()


def _drop_brokers(call: Call) -> None:
    name = call.words.text()
    known = [address for listed, address in call.cluster.brokers if listed == name]
    addresses = known if "ALL" in call.opening else _read_addresses(call)
    call.words.end()
    if name not in call.cluster.broker_names:
        raise errors.refusal(f"Unknown broker name({name})")
    for address in addresses:
        if address not in known:
            raise errors.refusal(f"Broker({address}) has not in brokers.")
    for address in addresses:
        call.cluster.brokers.pop((name, address), None)
    if "ALL" in call.opening:
        call.cluster.broker_names.remove(name)
    call.cluster.journal()


def _rename_compute_group(call: Call) -> None:
    old, new = call.words.name(), call.words.name()
    call.words.end()
    if call.cluster.cloud is None:
        raise errors.refusal("Command only support in cloud mode.")
    cloud.rename_group(call.cluster, call.cluster.cloud, old, new)


_HANDLERS = {
    "ALTER SYSTEM ADD FOLLOWER": _add_frontend,
    "ALTER SYSTEM ADD OBSERVER": _add_frontend,
    "ALTER SYSTEM DROP FOLLOWER": _drop_frontend,
    "ALTER SYSTEM DROP OBSERVER": _drop_frontend,
    "ALTER SYSTEM ADD BACKEND": _add_backends,
    "ALTER SYSTEM DROP BACKEND": _refuse_drop,
    "ALTER SYSTEM DROPP BACKEND": _drop_backends,
    "ALTER SYSTEM DECOMMISSION BACKEND": _decommission,
    "ALTER SYSTEM MODIFY BACKEND": _modify_backends,
    "ALTER SYSTEM ADD BROKER": _add_brokers,
    "ALTER SYSTEM DROP BROKER": _drop_brokers,
    "ALTER SYSTEM DROP ALL BROKER": _drop_brokers,
    "ALTER SYSTEM RENAME COMPUTE GROUP": _rename_compute_group,
    "CANCEL DECOMMISSION BACKEND": _cancel_decommission,
}
STATEMENTS = {opening: Statement(handler, privileges=(users.NODE,)) for opening, handler in _HANDLERS.items()}
