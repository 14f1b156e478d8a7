-- Finds the restores that a restart or a scale-in must wait for.
-- Needs ADMIN_PRIV, or LOAD_PRIV on the database.
SHOW BRIEF RESTORE FROM ${database}
