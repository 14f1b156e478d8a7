-- The disk watermarks, the balancing switches and the settings that a backup depends on. Needs ADMIN_PRIV.
SHOW FRONTEND CONFIG LIKE ${pattern}
