-- Removes one FOLLOWER or OBSERVER. It can come back only with empty metadata. Needs NODE_PRIV.
ALTER SYSTEM DROP ${role} ${address}
