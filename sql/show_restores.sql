-- Follows a restore. Needs ADMIN_PRIV, or LOAD_PRIV on the database.
SHOW RESTORE FROM ${database}
