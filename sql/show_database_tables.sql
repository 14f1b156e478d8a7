-- Every table of a database, to check that its replicas fit before a scale-in. Needs NODE_PRIV or ADMIN_PRIV.
SHOW PROC '/dbs/${database_id}'
