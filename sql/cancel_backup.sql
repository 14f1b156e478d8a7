-- Cancels the database's running backup, once the operator has seen that it is its own.
-- Needs ADMIN_PRIV, or LOAD_PRIV on the database.
CANCEL BACKUP FROM ${database}
