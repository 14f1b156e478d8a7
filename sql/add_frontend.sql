-- Registers one FOLLOWER or OBSERVER. Needs NODE_PRIV.
ALTER SYSTEM ADD ${role} ${address}
