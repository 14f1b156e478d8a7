-- Starts a backup of a database without some tables. Needs ADMIN_PRIV, or LOAD_PRIV on the database.
BACKUP SNAPSHOT ${database}.${label} TO ${repository} EXCLUDE (${tables})
