"""Whether Doris knows its FEs by host name. A new cluster does, and none that does may go back to IPs.

An FE whose fe.conf is silent goes by IP, and is lost to Doris with its pod. So the answer is kept in the memory and on
the FEs' claims, and such a file gets the setting in its copy.
"""

import ipaddress

from doris_admin_operator.api import names
from doris_admin_operator.api.checks import problems
from doris_admin_operator.api.cluster import conf, groups
from doris_admin_operator.plan import actions, conf_copies, objects, password_secrets, pods, snapshot, steps
from doris_admin_operator.plan.draft import Draft
from doris_admin_operator.plan.roster import Roster
from doris_admin_operator.render import conf_copy

MARK = names.PREFIX + "host-names"


def establish(draft: Draft) -> None:
    """Settle `memory.host_names`. Doris's own word counts before all else."""
    doris, memory = draft.seen.doris, draft.memory
    has_frontends = any(node.pod for node in draft.nodes(groups.Role.FE))
    if has_frontends and isinstance(doris, snapshot.Doris) and memory.cluster_id in (None, doris.master.cluster_id):
        memory.host_names = not _is_ip(doris.master.host)
    elif memory.host_names is None and (_is_new(draft) or _has_left_traces(draft)):
        memory.host_names = True


def _is_ip(host: str) -> bool:
    try:
        ipaddress.ip_address(host.strip("[]"))
    except ValueError:
        return False
    return True


def _is_new(draft: Draft) -> bool:
    return draft.seen.memory is None and password_secrets.nothing_exists(draft.seen.objects)


def _has_left_traces(draft: Draft) -> bool:
    """Whether the claims, the FEs' template or the remembered members show host names."""
    memory = draft.memory
    by_ip = {*memory.addresses, *memory.former_addresses.values()}
    if memory.frontends:
        return by_ip.isdisjoint(memory.frontends)
    copies = objects.by_name(draft.seen.objects.conf_copies)
    for each in draft.of_role(groups.Role.FE):
        files = conf_copy.files_in(copies.get(conf_copies.of_template(each) or "", {}))
        if any(map(_is_marked, _claims(each))) or any(text.endswith(conf.HOST_NAMES_LINES) for text in files.values()):
            return True
    return False


def hazards(draft: Draft, each: Roster, settings: conf.Conf) -> list[problems.Problem]:
    """The fault of an fe.conf that would take host names from a cluster that has them."""
    if each.role != groups.Role.FE or settings.fqdn_mode or not draft.memory.host_names:
        return []
    if draft.memory.cluster_id is None and not any(map(_is_marked, _claims(each))):
        return []
    message = "turns enable_fqdn_mode off in its .conf, but Doris knows these FEs by host name: remove that line"
    return [problems.Problem(each.group.field, message)]


def mark_claims(draft: Draft) -> None:
    """Note the answer on the FEs' claims, which outlive the resource and its memory."""
    for each in draft.of_role(groups.Role.FE):
        by_name = bool(draft.memory.host_names)
        if by_name and not (each.conf and each.conf.fqdn_mode):
            continue
        for claim in _claims(each):
            if _is_marked(claim) != by_name and not claim.terminating:
                message = f"Noting on {claim.name} whether its cluster goes by host names."
                changes = {"metadata": {"annotations": {MARK: "true" if by_name else None}}}
                actions.patch(draft, steps.Reason.RECORD, message, claim.body, changes, f"{claim.name} mark")


def _claims(each: Roster) -> list[pods.Claim]:
    return [claim for node in each for claim in node.claims]


def _is_marked(claim: pods.Claim) -> bool:
    return MARK in (claim.body["metadata"].get("annotations") or ())
