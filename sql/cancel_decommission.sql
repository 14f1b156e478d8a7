-- Stops a drain that the operator started, when the backends are wanted again. Needs NODE_PRIV.
CANCEL DECOMMISSION BACKEND ${addresses}
