"""Whether the backends that stay can take what the leaving ones hold. Doris's own check misses both faults."""

from collections.abc import Sequence
from dataclasses import replace

from doris_admin_operator.api.cluster.groups import Role
from doris_admin_operator.doris import health, members
from doris_admin_operator.doris.census import Freshness
from doris_admin_operator.doris.replication import Source
from doris_admin_operator.plan import growth, snapshot, wording
from doris_admin_operator.plan.draft import Draft
from doris_admin_operator.plan.holds import Guard, Hold
from doris_admin_operator.plan.roster import STORING_ROLES, Node
from doris_admin_operator.render import default_volumes, storage

_PURPOSE_AND_LOWERING = {
    Source.PARTITIONS: ("", "replication"),
    Source.DEFAULT: (" for its new partitions", "default.replication_allocation"),
    Source.DYNAMIC: (" for its dynamic partitions", "dynamic_partition.replication_allocation"),
}


def _stores(backend: members.Backend) -> bool:
    return backend.tablets > 0 or (backend.alive and not backend.compute_only)


def _scope(node: Node) -> tuple[str, int | None]:
    """Its location tag, and itself if it leaves though it is wanted. Leavers of one scope share their sums."""
    assert node.backend is not None
    return node.backend.location, node.backend.id if node.wanted else None


def _sides(draft: Draft, node: Node) -> tuple[Sequence[members.Backend], Sequence[members.Backend]]:
    """The backends on its location tag that leave, and the live ones that stay."""
    return draft.once(("sides", _scope(node)), lambda: _divide(draft, *_scope(node)))


def _divide(draft: Draft, location: str, also: int | None) -> tuple[list[members.Backend], list[members.Backend]]:
    ours = {node.backend.id: node for node in draft.nodes(*STORING_ROLES) if node.backend}
    here = [each for each in (draft.doris.backends if draft.doris else ()) if each.location == location]
    unwanted = {also, *(key for key, node in ours.items() if not node.wanted)}
    leaving = {each.id: each for each in here if each.decommissioned or each.id in unwanted}
    # A CN stores tablets unless its config says otherwise, but it is no home for a BE's.
    be_leaves = any(ours[each].role == Role.BE for each in leaving if each in ours)
    staying = [
        each
        for each in here
        if each.id not in leaving
        and each.alive
        and not each.compute_only
        and not (be_leaves and each.id in ours and ours[each.id].role == Role.CN)
    ]
    return list(leaving.values()), staying


def _way_out(node: Node) -> str:
    group = node.roster.group
    if group.removed:
        return f"Put {group.field} back"
    return (
        f"Raise the replicas of DorisScaler {group.statefulset}"
        if group.autoscaling
        else f"Raise {group.field}.replicas"
    )


def replicas_fit(draft: Draft, node: Node, freshness: Freshness = Freshness.RECENT) -> Hold | None:
    backend = node.backend
    if backend is None or not _stores(backend):
        return None
    tables = draft.read(snapshot.replication(freshness))
    if isinstance(tables, snapshot.Unreadable):
        message = f"{node.name} stays: the tables' replica counts cannot be read: {tables.message}."
        return Hold(Guard.REPLICAS_FIT, node.name, message, waiting=tables.missing_privilege is None)
    location = backend.location
    _, staying = _sides(draft, node)
    most = max(tables.demands, key=lambda demand: demand.allocation.on(location), default=None)
    if most and (needed := most.allocation.on(location)) > len(staying):
        tag = "" if location == members.DEFAULT_LOCATION else f" on location {location}"
        purpose, lowering = _PURPOSE_AND_LOWERING[most.source]
        message = (
            f"{node.name} stays: {most.table} needs {wording.count(needed, 'backend')}{tag}{purpose}, {len(staying)} "
            f"would remain alive. {_way_out(node)}, or lower the table's {lowering}."
        )
    elif tables.unreadable:
        message = (
            f"{node.name} stays: {tables.unreadable[0]} has no partition yet, and the operator's user may not read how "
            "many backends its partitions will need. Grant that user ADMIN_PRIV, or any privilege on the table."
        )
    else:
        return None
    return Hold(Guard.REPLICAS_FIT, node.name, message)


def replicas_fit_now(draft: Draft, node: Node) -> Hold | None:
    """The same, from every table read afresh. That is costly, so it comes when nothing else holds the drain."""
    return replicas_fit(draft, node, Freshness.FRESH)


def data_fits(draft: Draft, node: Node) -> Hold | None:
    backend = node.backend
    if backend is None or not _stores(backend):
        return None
    settings = _settings(draft, node)
    if isinstance(settings, Hold):
        return settings
    moving, room = draft.once(("room", _scope(node)), lambda: _moving_and_room(draft, node, settings))
    if moving <= room:
        return None
    message = (
        f"{node.name} stays: {wording.size(moving)} would move, and the remaining backends have {wording.size(room)} "
        f"below the {settings.high_watermark_percent}% watermark. {_way_out(node)}, grow the volumes or "
        "delete data."
    )
    return Hold(Guard.DATA_FITS, node.name, message)


def data_comes_back(draft: Draft, node: Node) -> Hold | None:
    """Before a backend is emptied: its new volumes, with the peers that can spare it, must have room for its data."""
    backend = node.backend
    if backend is None or not node.stores_tablets or not backend.data_bytes or backend.total_bytes <= 1:
        return None
    settings = _settings(draft, node)
    if isinstance(settings, Hold):
        return settings
    size = _size_when_empty(draft, node, backend.total_bytes)
    room = _room(replace(backend, total_bytes=size, available_bytes=size), settings)
    # A peer takes no second replica of a tablet, so peers help only where there are more than the tables need.
    if room < backend.data_bytes and replicas_fit(draft, node) is None:
        room += sum(_room(peer, settings) for peer in _sides(draft, node)[1])
    if backend.data_bytes <= room:
        return None
    message = (
        f"{node.name} is not emptied: its {wording.size(backend.data_bytes)} must be copied again, and there would be "
        f"{wording.size(room)} for that below the {settings.high_watermark_percent}% watermark. {_way_out(node)}, "
        "grow the volumes or delete data."
    )
    return Hold(Guard.DATA_FITS, node.name, message)


def _size_when_empty(draft: Draft, node: Node, size_now: int) -> int:
    """What the spec asks for its data, or its present size if that request has got it more."""
    each, conf = node.roster, node.roster.conf
    if conf is None or each.fingerprint is None:
        return size_now
    claims = default_volumes.claims(draft.cluster, each.group, conf, each.default_claims)
    deepest_first = sorted(claims, key=lambda claim: -len(claim.path))
    holders = [next((c for c in deepest_first if storage.holds(c.path, path)), None) for path in conf.data_paths]
    requests = {c.name: growth.requested(storage.claim_template(draft.cluster, c)) for c in holders if c}
    wanted = int(sum(requests.values()))
    if not wanted:
        return size_now
    is_as_before = wanted == sum(growth.requested(claim.body) for claim in node.data_claims or ())
    return max(wanted, size_now) if is_as_before else wanted


def _settings(draft: Draft, node: Node) -> health.Settings | Hold:
    """The master's settings, or Doris's defaults for a user that may not read them."""
    read = draft.read(snapshot.SETTINGS)
    if isinstance(read, snapshot.Unreadable) and read.missing_privilege is None:
        return Hold(Guard.DATA_FITS, node.name, f"{node.name} stays: {read.message}.", waiting=True)
    return health.Settings() if isinstance(read, snapshot.Unreadable) else read


def _moving_and_room(draft: Draft, node: Node, settings: health.Settings) -> tuple[int, int]:
    leaving, staying = _sides(draft, node)
    return sum(backend.data_bytes for backend in leaving), sum(_room(backend, settings) for backend in staying)


def _room(backend: members.Backend, settings: health.Settings) -> int:
    reserve = max(backend.total_bytes * (100 - settings.high_watermark_percent) // 100, settings.min_left_bytes)
    return max(backend.available_bytes - reserve, 0)
