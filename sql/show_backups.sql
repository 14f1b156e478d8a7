-- Follows a backup, and finds those that a restart or a scale-in must wait for.
-- Needs ADMIN_PRIV, or LOAD_PRIV on the database.
SHOW BACKUP FROM ${database}
