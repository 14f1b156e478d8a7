-- Gives the first partitions of Doris's own audit log, which it leaves at one replica, as many as its other tables have.
-- Only root and admin may send it.
ALTER TABLE `__internal_schema`.${table} MODIFY PARTITION (*) SET ("replication_allocation" = ${allocation})
