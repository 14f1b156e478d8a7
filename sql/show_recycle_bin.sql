-- The dropped tables and partitions that a scale-in or a replacement must not destroy. Needs ADMIN_PRIV.
SHOW CATALOG RECYCLE BIN
