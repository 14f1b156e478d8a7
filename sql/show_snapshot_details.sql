-- The database and tables in a snapshot, read from the repository's storage. Needs ADMIN_PRIV.
SHOW SNAPSHOT ON ${repository} WHERE SNAPSHOT = ${label} AND TIMESTAMP = ${timestamp}
