-- How many tablets Doris is moving, or is about to.
SHOW PROC '/cluster_balance'
