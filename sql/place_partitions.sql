-- Gives a table's partitions the allocation of replicaPlacement. Needs ADMIN_PRIV, or ALTER_PRIV on the table.
ALTER TABLE ${table} MODIFY PARTITION (*) SET ("replication_allocation" = ${allocation})
