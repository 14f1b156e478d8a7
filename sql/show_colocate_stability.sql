-- Which colocate groups Doris is still moving. Needs NODE_PRIV or ADMIN_PRIV.
SHOW PROC '/colocation_group'
