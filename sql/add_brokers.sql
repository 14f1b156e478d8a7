-- Registers running broker pods that Doris does not list. Needs NODE_PRIV.
ALTER SYSTEM ADD BROKER ${name} ${addresses}
