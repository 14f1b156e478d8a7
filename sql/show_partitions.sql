-- A table's replica allocations, before a scale-in. Needs NODE_PRIV or ADMIN_PRIV.
SHOW PROC '/dbs/${database_id}/${table_id}/partitions'
