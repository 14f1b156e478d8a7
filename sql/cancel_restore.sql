-- Cancels the database's running restore, once the operator has seen that it is its own.
-- Needs ADMIN_PRIV, or LOAD_PRIV on the database.
CANCEL RESTORE FROM ${database}
