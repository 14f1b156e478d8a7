-- Gives a table, or the partitions that it gets later, the allocation of replicaPlacement. It also keeps loads going
-- while a table gains replicas. Needs ADMIN_PRIV, or ALTER_PRIV on the table.
ALTER TABLE ${table} SET (${setting})
