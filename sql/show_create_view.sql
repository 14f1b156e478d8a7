-- The default replication of an asynchronous materialized view. Needs ADMIN_PRIV, or any privilege on the view.
SHOW CREATE MATERIALIZED VIEW ${table}
