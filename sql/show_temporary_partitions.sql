-- The replica allocations of a table's temporary partitions, before a scale-in. Needs NODE_PRIV or ADMIN_PRIV.
SHOW PROC '/dbs/${database_id}/${table_id}/temp_partitions'
