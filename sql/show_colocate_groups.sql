-- The colocate groups' allocations, and which of them Doris is still moving. Needs NODE_PRIV or ADMIN_PRIV.
SHOW PROC '/colocation_group'
