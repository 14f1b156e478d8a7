-- Starts a backup of some tables. Needs ADMIN_PRIV, or LOAD_PRIV on the database.
BACKUP SNAPSHOT ${database}.${label} TO ${repository} ON (${tables})
