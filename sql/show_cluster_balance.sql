-- How many tablets Doris is moving, or is about to. Needs NODE_PRIV or ADMIN_PRIV.
SHOW PROC '/cluster_balance'
