-- The colocate groups' allocations, which Doris forgets at an election. Needs NODE_PRIV or ADMIN_PRIV.
SHOW PROC '/colocation_group'
