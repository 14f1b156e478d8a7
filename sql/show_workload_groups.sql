-- The workload groups, which Doris 4.0 keeps for each tag. Lists them all with ADMIN_PRIV. Needs no privilege.
SHOW WORKLOAD GROUPS
