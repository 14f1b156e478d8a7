-- Has a follower show its own settings to this connection, and not the master's. Needs no privilege.
SET forward_to_master = false
