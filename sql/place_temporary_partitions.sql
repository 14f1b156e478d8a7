-- Gives temporary partitions the allocation of replicaPlacement. Needs ADMIN_PRIV, or ALTER_PRIV on the table.
ALTER TABLE ${table} MODIFY TEMPORARY PARTITION (${partitions}) SET ("replication_allocation" = ${allocation})
