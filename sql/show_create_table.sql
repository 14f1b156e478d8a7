-- A table's default replication and its min_load_replica_num. Needs ADMIN_PRIV, or any privilege on the table.
SHOW BRIEF CREATE TABLE ${table}
