-- The tags on which a colocate group really has its buckets. Needs NODE_PRIV or ADMIN_PRIV.
SHOW PROC '/colocation_group/${database_id}.${group_id}'
