"""Which overrides stand in a history, and what each gives up, by the runbooks and not by the operator's memory."""

from doris_admin_operator.api import names

COSTS_DATA = {"last_copy", "drain_first", "doris_is_known", "member_is_identified", "one_cluster", "volume_is_ours"}
COSTS_LOADS = COSTS_DATA | {"loads_are_flushed"}
COSTS_UPTIME = COSTS_DATA | {"quorum_is_kept", "tablets_keep_majority", "last_frontend", "no_wider_outage"}
_REST_SECONDS = 30


class Overrides:
    """An entry stands until the spec changes, or the cluster comes to rest, after the operator could act on it."""

    def __init__(self):
        self.written = set()
        self.standing = {}
        """By resource and entry, the edit that it serves, or None until that is settled."""
        self.ever = set()
        """The guards that any entry has named."""
        self._busy_at = {}

    def follow(self, cluster, keys, can_act):
        written, now = set(), cluster.world.now
        for key in keys:
            with cluster.about(key):
                meta = (cluster.body() or {}).get("metadata", {})
                entries = {
                    (key, each) for each in meta.get("annotations", {}).get(names.OVERRIDE, "").split(",") if each
                }
                written |= entries
                self.standing |= dict.fromkeys(entries - self.written)
                if not any(owner == key for owner, _ in self.standing):
                    continue
                if entries - self.written or not can_act or not cluster.is_true("Ready") or cluster.holds():
                    self._busy_at[key] = now
            edit = meta.get("uid"), meta.get("generation")
            for entry in [each for each in self.standing if each[0] == key]:
                has_lapsed = entry not in entries or self.standing[entry] not in (None, edit)
                if can_act and (has_lapsed or now > self._busy_at[key] + _REST_SECONDS):
                    del self.standing[entry]
                elif can_act:
                    self.standing[entry] = edit
        self.written = written
        self.ever |= {entry.partition("=")[0] for _, entry in self.standing}

    def members(self, guards):
        """The members for which one of these guards is lifted now."""
        lifted = (entry.partition("@")[0].split("=") for _, entry in self.standing)
        return {member for guard, member in lifted if guard in guards}
