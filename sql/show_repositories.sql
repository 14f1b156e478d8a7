-- The backup repositories, and whether Doris can reach them. Needs ADMIN_PRIV.
SHOW REPOSITORIES
