-- Starts a backup of a whole database. Needs ADMIN_PRIV, or LOAD_PRIV on the database.
BACKUP SNAPSHOT ${database}.${label} TO ${repository}
