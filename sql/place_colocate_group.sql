-- Gives a colocate group and its tables the allocation of replicaPlacement. Needs ADMIN_PRIV.
ALTER COLOCATE GROUP ${group} SET ("replication_allocation" = ${allocation})
