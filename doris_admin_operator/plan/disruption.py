"""The guards on taking a pod away, cheapest first, and the restart itself."""

from doris_admin_operator.api.groups import Role
from doris_admin_operator.plan import actions, identity, quorum, settling, snapshot, steps, wal, wording
from doris_admin_operator.plan.draft import Check, Draft
from doris_admin_operator.plan.holds import Guard, Hold
from doris_admin_operator.plan.roster import BACKEND_ROLES, ROLES_WITH_COPIES, STORING_ROLES, Node

_PORT_KEYS = {Role.FE: "edit_log_port", **dict.fromkeys(BACKEND_ROLES, "heartbeat_service_port")}
_SAFE_REPLICAS = 3


def one_at_a_time(draft: Draft, node: Node) -> Hold | None:
    """Nothing goes while a pod that we took away is not back, or a peer is on its way down or up."""
    peers = STORING_ROLES if node.role in STORING_ROLES else (node.role,)
    for other in draft.nodes():
        independent = node.role == other.role == Role.COMPUTE and other.roster is not node.roster
        if other is node or independent:
            continue
        if other.name in draft.memory.absences or other.name in draft.memory.renewals:
            why = settling.unsettled(draft, other) or f"{other.name} is not back in full"
        elif other.role in peers and other.ordinal < other.roster.size and other.pod:
            in_motion = other.serving or other.alive or other.pod.terminating or other.pod.cannot_start
            why = (settling.unsettled(draft, other) if in_motion else None) or ""
        else:
            continue
        if why:
            waiting = not settling.needs_a_person(draft, other)
            return Hold(Guard.ONE_AT_A_TIME, node.name, f"{node.name} waits its turn: {why}.", waiting)
    return None


def another_serves(draft: Draft, node: Node) -> Hold | None:
    """A group without a quorum or replicas of its own keeps one pod serving, if it has more than one."""
    others = [other for other in node.roster.running if other is not node]
    if node.role in ROLES_WITH_COPIES or not node.serving or not others or any(o.serving for o in others):
        return None
    message = f"{node.name} is the only pod of {node.roster.group.field} that serves: {others[0].state}."
    return Hold(Guard.ONE_AT_A_TIME, node.name, message, not settling.needs_a_person(draft, others[0]))


def port_is_kept(draft: Draft, node: Node) -> Hold | None:
    """Doris knows a member by host and port, and the entry scripts register no second port for a host."""
    conf, key = node.roster.conf, _PORT_KEYS.get(node.role)
    port = node.frontend.edit_log_port if node.frontend else node.backend.heartbeat_port if node.backend else None
    if conf is None or key is None or port in (None, conf.port(key)):
        return None
    message = (
        f"{node.name} is not restarted: Doris knows it at {key} {port}, and would lose it at {conf.port(key)}. "
        "Put the port back in its ConfigMap."
    )
    return Hold(Guard.PORT_IS_KEPT, node.name, message)


def address_is_kept(draft: Draft, node: Node) -> Hold | None:
    """A new pod gets a new IP. A backend registers again there, but an FE with its metadata does not."""
    by_ip = node.frontend is not None and node.pod is not None and node.frontend.host == node.pod.ip
    if not by_ip or not node.wanted or node.restart_empties:
        return None
    message = (
        f"{node.name} keeps running: Doris knows it by its IP, and would lose it at a new one. Move the FEs to "
        f"host names with enable_fqdn_mode, as the runbook {Guard.PORT_IS_KEPT} says."
    )
    return Hold(Guard.PORT_IS_KEPT, node.name, message)


def _stores_tablets(node: Node) -> bool:
    return node.role in STORING_ROLES and node.backend is not None and node.backend.tablets > 0


def tablets_keep_majority(draft: Draft, node: Node) -> Hold | None:
    if not _stores_tablets(node) or not node.alive or draft.doris is None:
        return None
    tablets = draft.read(snapshot.TABLET_HEALTH)
    # An idle colocate tablet reads healthy with one of its backends dead.
    dead = [backend for backend in draft.doris.backends if backend.tablets and not backend.alive]
    if isinstance(tablets, snapshot.Unreadable):
        cause, waiting = f"tablet health cannot be read: {tablets.message}", tablets.missing_privilege is None
    elif sum(backend.tablets for backend in dead) > tablets.unrecoverable:
        hosts = wording.listing(backend.host.partition(".")[0] for backend in dead)
        cause, waiting = f"replicas are still on the dead {hosts}. Bring it back or replace it", tablets.cloning > 0
    elif short := settling.degraded(tablets):
        cause, waiting = f"{wording.count(short, 'tablet')} would be left short until Doris has repaired them", True
        settings = draft.read(snapshot.SETTINGS)
        if not isinstance(settings, snapshot.Unreadable) and settings.disable_tablet_scheduler:
            cause, waiting = (
                f"{cause}, which it does not while disable_tablet_scheduler is true. Set it to false",
                False,
            )
    else:
        return None
    return Hold(Guard.TABLETS_KEEP_MAJORITY, node.name, f"{node.name} keeps running: {cause}.", waiting)


def no_last_copy(draft: Draft, node: Node) -> Hold | None:
    """For a node whose volumes are about to go."""
    cause = _last_metadata(draft, node) if node.role == Role.FE else _last_replica(draft, node)
    if cause is None:
        return None
    return Hold(Guard.LAST_COPY, node.name, f"{node.name} is not emptied: {cause}")


def volumes_are_known(draft: Draft, node: Node) -> Hold | None:
    """Only a group's config says which of its volumes hold data."""
    if node.roster.conf is not None or node.role in (Role.BROKER, Role.META_SERVICE):
        return None
    group = node.roster.group
    cause = "has left the spec, and must leave Doris first" if group.removed else "has no usable config. Correct that"
    message = f"{node.name} keeps running, since its data may be on no volume: {group.field} {cause}."
    return Hold(Guard.LAST_COPY, node.name, message, waiting=group.removed)


def restart_keeps_last_copy(draft: Draft, node: Node) -> Hold | None:
    """Restarting a pod whose data is on no volume is deleting that data."""
    if node.role not in ROLES_WITH_COPIES or not node.restart_empties:
        return None
    absence = draft.memory.absences.get(node.name)
    if absence and absence.emptied and not node.serving and draft.doris is None:
        return None
    hold = no_last_copy(draft, node)
    return hold and Hold(hold.guard, hold.member, f"{hold.message} A restart would empty it: its data is on no volume.")


def _last_metadata(draft: Draft, node: Node) -> str | None:
    if draft.doris is None:
        return "Doris cannot be read, so it may have the last copy of the metadata."
    others = [each for each in draft.doris.frontends if each is not node.member and each.alive and quorum.votes(each)]
    if quorum.votes(node.member) and len(others) < quorum.majority(quorum.size(draft)):
        return "without its metadata the other followers have no majority. Raise feSpec.replicas to 3 followers."
    return None


def _last_replica(draft: Draft, node: Node) -> str | None:
    if node.role not in STORING_ROLES:
        return None
    if draft.doris is None:
        return "Doris cannot be read, so it may have the last replica of a tablet."
    if not _stores_tablets(node):
        return None
    tablets = draft.read(snapshot.TABLET_HEALTH)
    if isinstance(tablets, snapshot.Unreadable):
        return f"tablet health cannot be read: {tablets.message}."
    if not node.alive and tablets.unrecoverable:
        return f"{wording.count(tablets.unrecoverable, 'tablet')} may have no other replica. Bring it back as it is."
    fewest = _fewest_replicas(draft, node)
    if isinstance(fewest, snapshot.Unreadable):
        return f"the tables' replica counts cannot be read: {fewest.message}."
    if fewest and fewest[0] == 1 and node.alive:
        return f"{fewest[1]} has one replica. Raise its replication_num."
    return None


def _fewest_replicas(draft: Draft, node: Node) -> tuple[int, str] | snapshot.Unreadable | None:
    """The lowest replica count among the tables that can be on this backend, and one such table."""
    demands = draft.read(snapshot.REPLICA_DEMANDS)
    if isinstance(demands, snapshot.Unreadable):
        return demands
    location = node.backend.location if node.backend else None
    return min(((sum(d.replicas.values()), d.table) for d in demands if location in d.replicas), default=None)


def no_running_job(draft: Draft, node: Node) -> Hold | None:
    if draft.cluster.decoupled or draft.doris is None:
        return None
    jobs = draft.read(snapshot.RUNNING_JOBS)
    if isinstance(jobs, snapshot.Unreadable):
        # A user that may not see jobs must still be able to scale and roll.
        cause = None if jobs.missing_privilege else f"running jobs cannot be read: {jobs.message}"
    else:
        cause = next((f"{job.kind.lower()} {job.label} of database {job.database} is running" for job in jobs), None)
    if cause is None and (resource := draft.seen.objects.backups.with_turn()):
        cause = f"{resource} is running"
    return Hold(Guard.NO_RUNNING_JOB, node.name, f"{node.name} waits: {cause}.", waiting=True) if cause else None


KEEPS_SERVICE: tuple[Check, ...] = (
    identity.doris_is_known,
    one_at_a_time,
    another_serves,
    quorum.quorum_survives_restart,
    no_running_job,
    tablets_keep_majority,
)
RESTART_GUARDS: tuple[Check, ...] = (
    port_is_kept,
    address_is_kept,
    *KEEPS_SERVICE,
    restart_keeps_last_copy,
    wal.restart_keeps_loads,
)


def cost(draft: Draft, node: Node) -> str | None:
    """The downtime that taking this pod away cannot avoid."""
    if node.role == Role.FE:
        return quorum.restart_cost(draft, node)
    if node.role not in STORING_ROLES:
        return (
            f"{node.roster.group.field} has one pod, and is down until it is back." if node.roster.size == 1 else None
        )
    fewest = _fewest_replicas(draft, node) if _stores_tablets(node) else None
    if not isinstance(fewest, tuple) or fewest[0] >= _SAFE_REPLICAS:
        return None
    return f"{fewest[1]} has {wording.count(fewest[0], 'replica')}, so parts of it are unavailable until then."


def restart(draft: Draft, node: Node, reason: steps.Reason, why: str) -> None:
    """Restart a pod that serves, if that is safe now."""
    overrides = draft.clear(node, RESTART_GUARDS)
    if overrides is None or node.pod is None:
        return
    price = cost(draft, node)
    # A compute node has nothing to lose but its write-ahead log, which can be on a claim when its cache is not.
    emptied = wal.goes_with_the_pod(node) if node.role == Role.COMPUTE else node.restart_empties
    actions.expect_back(draft, node, emptied=emptied, cost=price)
    message = f"Restarting {node.name}: {why}." + (f" {price}" if price else "")
    actions.delete(draft, reason, message, node.pod.body, node.lane, overrides)
