-- The replicas of a materialized view, which tablet_health leaves out. Sent before a backend is restarted.
-- Needs NODE_PRIV or ADMIN_PRIV.
SHOW PROC '/dbs/${database_id}/${table_id}/partitions/${partition_id}/${index_id}'
