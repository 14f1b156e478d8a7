-- The timestamps of a snapshot, read from the repository's storage. Needs ADMIN_PRIV.
SHOW SNAPSHOT ON ${repository} WHERE SNAPSHOT = ${label}
