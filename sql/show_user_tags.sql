-- The location tags that one user may read from. Needs ADMIN_PRIV or GRANT_PRIV.
SHOW PROPERTY FOR ${user} LIKE 'resource_tags'
