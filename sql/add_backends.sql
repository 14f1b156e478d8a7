-- Registers running pods that Doris does not list. Needs NODE_PRIV.
ALTER SYSTEM ADD BACKEND ${addresses}
