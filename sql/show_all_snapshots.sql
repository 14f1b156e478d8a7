-- Finds the snapshots of a backup whose resource is gone, in the repository's storage. Needs ADMIN_PRIV.
SHOW SNAPSHOT ON ${repository}
