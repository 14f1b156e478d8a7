"""Whether Doris knows its FEs by host name. A new cluster does, and none that does may go back to IPs.

An FE whose fe.conf is silent goes by IP, and is lost to Doris with its pod. So the answer is kept in the memory and on
the FEs' claims, and such a file gets the setting in its copy.
"""

import ipaddress

from doris_admin_operator.api.checks import problems
from doris_admin_operator.api.cluster import conf, groups
from doris_admin_operator.plan.facts import fe_claims, group_inputs, ownership, password_secrets
from doris_admin_operator.plan.model import snapshot
from doris_admin_operator.plan.model.draft import Draft
from doris_admin_operator.plan.model.roster import Roster
from doris_admin_operator.plan.model.view import View
from doris_admin_operator.render import conf_copy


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


def _is_new(view: View) -> bool:
    return view.seen.memory is None and password_secrets.nothing_exists(view.seen.objects)


def _has_left_traces(view: View) -> bool:
    """Whether the claims, the FEs' template or the remembered members show host names."""
    memory = view.memory
    by_ip = {*memory.addresses, *memory.former_addresses.values()}
    if memory.frontends:
        return by_ip.isdisjoint(memory.frontends)
    copies = ownership.by_name(view.seen.objects.conf_copies)
    for roster in view.of_role(groups.Role.FE):
        files = conf_copy.files_in(copies.get(group_inputs.conf_copy_of_template(roster) or "", {}))
        has_marked_claim = any(map(fe_claims.is_marked, fe_claims.claims(roster)))
        if has_marked_claim or any(text.endswith(conf.HOST_NAMES_LINES) for text in files.values()):
            return True
    return False


def hazards(view: View, roster: Roster, settings: conf.Conf) -> list[problems.Problem]:
    """The fault of an fe.conf that would take host names from a cluster that has them."""
    if roster.role != groups.Role.FE or settings.fqdn_mode or not view.memory.host_names:
        return []
    if view.memory.cluster_id is None and not any(map(fe_claims.is_marked, fe_claims.claims(roster))):
        return []
    message = "turns enable_fqdn_mode off in its .conf, but Doris knows these FEs by host name: remove that line"
    return [problems.Problem(roster.group.field, message)]
