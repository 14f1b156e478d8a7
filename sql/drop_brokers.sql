-- Removes the brokers that leave in a scale-in. Needs NODE_PRIV.
ALTER SYSTEM DROP BROKER ${name} ${addresses}
