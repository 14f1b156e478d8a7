-- Starts moving the data off the backends that leave in a scale-in. Needs NODE_PRIV.
ALTER SYSTEM DECOMMISSION BACKEND ${addresses}
