-- Registers running pods in a compute group or under a location tag. Needs NODE_PRIV.
ALTER SYSTEM ADD BACKEND ${addresses} PROPERTIES (${tags})
