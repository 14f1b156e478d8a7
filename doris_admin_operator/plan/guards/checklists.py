"""Which guards are asked before each action, and in which order.

The guards on a group, a claim or a login have no checklist: the stage that they bind asks each by its name.
"""

from doris_admin_operator.plan.guards.data_fits import data_fits
from doris_admin_operator.plan.guards.doris_is_known import doris_is_known
from doris_admin_operator.plan.guards.last_copy import last_copy
from doris_admin_operator.plan.guards.loads_are_flushed import loads_are_flushed
from doris_admin_operator.plan.guards.member_is_identified import member_is_identified
from doris_admin_operator.plan.guards.newcomers_first import newcomers_first
from doris_admin_operator.plan.guards.no_running_job import no_running_job
from doris_admin_operator.plan.guards.no_wider_outage import no_wider_outage
from doris_admin_operator.plan.guards.one_at_a_time import one_at_a_time
from doris_admin_operator.plan.guards.port_is_kept import port_is_kept
from doris_admin_operator.plan.guards.proposals import Action, Checklist
from doris_admin_operator.plan.guards.quorum_is_kept import quorum_is_kept
from doris_admin_operator.plan.guards.recycle_bin_is_kept import recycle_bin_is_kept
from doris_admin_operator.plan.guards.replicas_fit import replicas_fit
from doris_admin_operator.plan.guards.restart_limit import restart_limit
from doris_admin_operator.plan.guards.tables_move_first import tables_move_first
from doris_admin_operator.plan.guards.tablets_keep_majority import tablets_keep_majority
from doris_admin_operator.plan.guards.volume_is_ours import volume_is_ours

_KEEPS_SERVICE = (doris_is_known, one_at_a_time, quorum_is_kept, tablets_keep_majority)
_KEEPS_DATA = (last_copy, loads_are_flushed)
_SURVIVES_EMPTYING = (last_copy, data_fits, loads_are_flushed)
_STILL_CALM = (one_at_a_time, no_running_job, tablets_keep_majority)

RESTART = Checklist(Action.RESTART, (port_is_kept, *_KEEPS_SERVICE, *_KEEPS_DATA), last=(*_STILL_CALM, last_copy))
RESTART_WHEN_DOWN = Checklist(Action.RESTART, _KEEPS_DATA, last=(last_copy,))
REVIVE = Checklist(Action.REVIVE, (restart_limit, no_wider_outage, *_KEEPS_DATA), last=(last_copy,))
STEP_DOWN = Checklist(Action.STEP_DOWN, _KEEPS_SERVICE, last=_STILL_CALM)

REPLACE = Checklist(Action.REPLACE, (*_KEEPS_SERVICE, *_SURVIVES_EMPTYING), last=(*_STILL_CALM, last_copy))
REPLACE_WHEN_DOWN = Checklist(Action.REPLACE, (doris_is_known, one_at_a_time, *_SURVIVES_EMPTYING), last=(last_copy,))
REPLACE_AFTER_WAL_CHECK = Checklist(Action.REPLACE, (doris_is_known, last_copy), last=(last_copy,))
BEGIN_MOVE = Checklist(Action.REPLACE, _KEEPS_SERVICE)
HAS_ROOM_TO_DRAIN = Checklist(Action.DRAIN, (tables_move_first, replicas_fit, data_fits))

DRAIN = Checklist(
    Action.DRAIN,
    (newcomers_first, tables_move_first, replicas_fit, data_fits, recycle_bin_is_kept, loads_are_flushed),
    last=(one_at_a_time, no_running_job, tables_move_first, replicas_fit, recycle_bin_is_kept),
)
GO_ON_DRAINING = Checklist(Action.DRAIN, (loads_are_flushed,))
DROP_FRONTEND = Checklist(Action.DROP, (one_at_a_time, quorum_is_kept, no_running_job))
DROP_BROKER = Checklist(Action.DROP, (no_running_job,))
DROP_COMPUTE_NODE = Checklist(Action.DROP, (loads_are_flushed,))
ADD_FOLLOWER = Checklist(Action.JOIN, (doris_is_known, quorum_is_kept))
SHRINK = Checklist(Action.SHRINK, (doris_is_known, member_is_identified))
DELETE_FRONTEND_VOLUME = Checklist(Action.DELETE_VOLUME, (volume_is_ours,))

HIBERNATE_CLUSTER = Checklist(Action.HIBERNATE, (doris_is_known, no_running_job))
HIBERNATE_POD = Checklist(Action.HIBERNATE, (last_copy, port_is_kept, loads_are_flushed))

# A budget cannot pick its pod, so it asks these apart: the first two of every pod, and the last of one.
EVICTION_LOSES_NOTHING = Checklist(Action.EVICT, (port_is_kept, *_KEEPS_DATA))
EVICTION_HAS_ITS_TURN = Checklist(Action.EVICT, last=(one_at_a_time,))
EVICTION_KEEPS_REPLICAS = Checklist(Action.EVICT, (tablets_keep_majority,), last=(tablets_keep_majority, last_copy))
