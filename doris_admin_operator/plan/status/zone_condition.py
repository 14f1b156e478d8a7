"""The condition `SurvivesZoneLoss`, from where the followers and the replicas are.

A member whose zone is not known is tried both ways. The condition is False if a zone is too much to lose even with that
member elsewhere, and True only if none is with that member in it.
"""

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass

from doris_admin_operator.api import names
from doris_admin_operator.doris import members
from doris_admin_operator.doris.replication import Allocation, Demand, Source
from doris_admin_operator.plan.facts import tablet_health, whereabouts, zone_loss
from doris_admin_operator.plan.facts.whereabouts import Placed
from doris_admin_operator.plan.facts.zone_loss import Loss, Stake
from doris_admin_operator.plan.model import conditions, snapshot, wording
from doris_admin_operator.plan.model.reasons import Reason, Remark
from doris_admin_operator.plan.model.view import View
from doris_admin_operator.plan.status import carried

TYPE = "SurvivesZoneLoss"

_DORIS_DEFAULT = Allocation(((members.DEFAULT_LOCATION, 3),))
_ABOUT_TABLES = (Reason.REPLICAS_SHARE_A_ZONE, Reason.REPLICAS_MISSING, Reason.MEMBER_DEAD)
_SPREAD_FOLLOWERS = "Run at least three followers, spread evenly over three zones."
_SPREAD_REPLICAS = "Give each zone a pool in spec.bePools, and each table a replica in each with spec.replicaPlacement."
_SPREAD_PODS = "Spread each group's pods over the zones."


@dataclass(frozen=True, slots=True)
class _Case:
    """One set of assumptions, under which each zone in turn is lost."""

    layout: zone_loss.Layout
    zones: Sequence[str]
    tables: Sequence[Demand]
    anywhere: bool = False
    short: int = 0
    dead: frozenset[str] = frozenset()
    unknown_goes_too: bool = False

    def goes_with(self, zone: str) -> zone_loss.Goes:
        return lambda each: each.zone == zone or each.name in self.dead or (self.unknown_goes_too and not each.zone)

    def losses(self) -> list[tuple[str, Loss]]:
        """The gravest loss of members and the gravest of a table, each with its zone."""
        of_members: list[tuple[str, Loss]] = []
        of_tables: list[tuple[str, Loss]] = []
        for zone in self.zones:
            goes = self.goes_with(zone)
            of_members += ((zone, loss) for loss in zone_loss.of_members(self.layout, goes))
            found = zone_loss.of_tables(self.layout, goes, self.tables, anywhere=self.anywhere, short=self.short)
            of_tables += ((zone, loss) for loss in found)
        return [min(each, key=lambda entry: entry[1].stake) for each in (of_members, of_tables) if each]


def assess(view: View) -> conditions.Verdict:
    """The condition. What a restart of a pod or of the operator hides for a while leaves it as it was."""
    if view.doris is None or view.cluster.hibernate:
        return carried.without_doris(view, TYPE)
    last = carried.last(view, TYPE)
    layout = zone_loss.layout(whereabouts.everyone(view), decoupled=view.cluster.decoupled)
    at_stake = layout.at_stake
    # The operator forgets how long a member has been dead, and status does not.
    was_dead = last[1].reason == Reason.MEMBER_DEAD
    dead = frozenset(each.name for each in at_stake if each.is_lost or (was_dead and each.is_down))
    unplaced = [each for each in at_stake if not each.zone and each.name not in dead]
    zones = sorted({each.zone for each in (*at_stake, *layout.backends) if each.zone})
    if unplaced and view.seen.node_zones.is_pending:
        return last
    if last[1].reason != Reason.NOT_READ and any(each.node and not each.node.serving for each in unplaced):
        return last
    if not zones:
        return None, _where_are(view, unplaced or at_stake)
    if len(zones) == 1 and all(each.zone for each in at_stake):
        return False, Remark(Reason.ONE_ZONE, f"Every member is in {zones[0]}, so its loss would take the cluster.")
    case = _Case(layout, zones, _stored(view.doris, internal=False), _is_misplaced(view.doris, last))
    if found := _failure(view, view.doris, case, dead, last):
        return found
    if unplaced and dataclasses.replace(case, dead=dead, unknown_goes_too=True).losses():
        return None, _where_are(view, unplaced)
    if not view.cluster.decoupled and (unsure := _until_sure(view, view.doris, at_stake, dead, last)):
        return unsure
    return True, Remark(Reason.SURVIVES_ZONE_LOSS, _survival(view, view.doris, dataclasses.replace(case, dead=dead)))


def _stored(doris: snapshot.Doris, *, internal: bool) -> list[Demand]:
    demands = doris.recent_replication.demands if doris.recent_replication else ()
    return [each for each in demands if each.source is Source.PARTITIONS and each.is_internal == internal]


def _is_misplaced(doris: snapshot.Doris, last: conditions.Verdict) -> bool:
    """Whether replicas are on other tags than their tables name.

    A colocate tablet reads the same whether it changes tags or is only balanced, so it can only prolong a False.
    """
    tablets = doris.recent_health
    if tablets is None:
        return False
    return bool(tablets.on_other_tags or (tablets.colocate_mismatch and last[1].reason == Reason.REPLICAS_SHARE_A_ZONE))


def _failure(
    view: View, doris: snapshot.Doris, case: _Case, dead: frozenset[str], last: conditions.Verdict
) -> conditions.Verdict | None:
    """The verdict if some zone is too much to lose. It names the first cause that is enough."""
    if losses := dataclasses.replace(case, anywhere=False).losses():
        if last[0] is False and not doris.has_every_table and last[1].reason == _reason(losses):
            return last
        return False, Remark(_reason(losses), f"{_costs(losses)} {_advice(view, losses)}")
    if case.anywhere and (losses := case.losses()):
        message = f"{_costs(losses)} Doris has yet to move replicas to the tags that their tables ask for."
        return False, Remark(Reason.REPLICAS_SHARE_A_ZONE, message)
    if dead and (losses := dataclasses.replace(case, dead=dead).losses()):
        message = f"{_costs(losses)} Bring back or replace {wording.listing(sorted(dead))}, which Doris lacks already."
        return False, Remark(Reason.MEMBER_DEAD, message)
    is_restarting = view.activity.rolling or any(each.is_down for each in case.layout.holders)
    is_short = doris.recent_health is not None and doris.recent_health.replica_missing > 0 and not is_restarting
    if is_short and (losses := dataclasses.replace(case, short=1).losses()):
        return False, Remark(
            Reason.REPLICAS_MISSING, f"{_costs(losses)} Doris has yet to repair tablets that are short."
        )
    return None


def _until_sure(
    view: View, doris: snapshot.Doris, at_stake: Sequence[Placed], dead: frozenset[str], last: conditions.Verdict
) -> conditions.Verdict | None:
    """The verdict while a fault of a table could be hidden: not read yet, or behind a replica that is restarting."""
    if not any(each.alive or each.tablets for each in doris.backends):
        return None, Remark(Reason.NOT_READ, "No backend has joined yet.")
    stands = last[0] is True or last[1].reason in _ABOUT_TABLES
    if doris.recent_health is None or doris.recent_replication is None or not doris.has_every_table:
        return last if stands else (None, Remark(Reason.NOT_READ, "The tables' replication has not all been read yet."))
    is_restarting = any(each.is_down and each.name not in dead for each in at_stake)
    is_hidden = tablet_health.degraded(doris.recent_health) and (is_restarting or view.activity.rolling)
    return last if is_hidden and last[1].reason in _ABOUT_TABLES else None


def _reason(losses: Sequence[tuple[str, Loss]]) -> Reason:
    return Reason.FOLLOWERS_SHARE_A_ZONE if losses[0][1].stake is Stake.QUORUM else Reason.REPLICAS_SHARE_A_ZONE


def _costs(losses: Sequence[tuple[str, Loss]]) -> str:
    by_zone: dict[str, list[str]] = {}
    for zone, loss in losses:
        by_zone.setdefault(zone, []).append(loss.what)
    return " ".join(f"The loss of {zone} would cost {' and '.join(what)}." for zone, what in by_zone.items())


def _advice(view: View, losses: Sequence[tuple[str, Loss]]) -> str:
    for_tables = "Give it a replica in each of three zones." if view.cluster.placement else _SPREAD_REPLICAS
    advice = {Stake.QUORUM: _SPREAD_FOLLOWERS, Stake.SERVICE: _SPREAD_PODS}
    return " ".join(advice.get(loss.stake, for_tables) for _, loss in losses)


def _where_are(view: View, unplaced: Sequence[Placed]) -> Remark:
    ours = [each.name for each in unplaced if each.node]
    if not ours:
        others = wording.listing(each.name for each in unplaced)
        message = f"It depends on {others}, which this resource does not run. Only its own pods' zones are known."
        return Remark(Reason.ZONES_UNKNOWN, message)
    if view.seen.node_zones.is_forbidden:
        way_out = "The operator may not read Nodes: set the chart's readNodes (docs/zones.md)."
    else:
        way_out = f"Give their Nodes the label {names.NODE_ZONE_LABEL}."
    return Remark(Reason.ZONES_UNKNOWN, f"No zone is known for {wording.listing(ours)}. {way_out}")


def _survival(view: View, doris: snapshot.Doris, case: _Case) -> str:
    any_zone = f"The loss of any one of {wording.listing(case.zones)} leaves a majority of the followers"
    if view.cluster.decoupled:
        return (
            f"{any_zone}, and a pod of the MetaService and of each compute group. FoundationDB and the object store "
            "are not judged."
        )
    said = [f"{any_zone}, and of each table's replicas."]
    known = doris.recent_replication.demands if doris.recent_replication else ()
    asked = [each.allocation for each in known if not each.is_internal]
    if view.cluster.placement:
        asked.append(Allocation(tuple(view.cluster.placement.items())))
    if any(
        zone_loss.stops_creation(case.layout, case.goes_with(zone), asked or [_DORIS_DEFAULT]) for zone in case.zones
    ):
        said.append("While a zone is down, Doris creates no table or partition that needs it, not even for a load.")
    if dataclasses.replace(case, tables=_stored(doris, internal=True), anywhere=False).losses():
        said.append("Doris's own tables, such as its audit log, may be lost or take no writes.")
    return " ".join(said)
