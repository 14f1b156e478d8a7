-- The disk watermarks and the balancing switches. Needs ADMIN_PRIV.
SHOW FRONTEND CONFIG LIKE ${pattern}
