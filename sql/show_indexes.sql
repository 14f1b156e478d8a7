-- The indexes of a materialized view, to find its tablets. Needs NODE_PRIV or ADMIN_PRIV.
SHOW PROC '/dbs/${database_id}/${table_id}/partitions/${partition_id}'
