-- The brokers. Needs NODE_PRIV or ADMIN_PRIV.
SHOW BROKER
