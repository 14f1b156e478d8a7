-- Removes backends at once, with any replicas still on them. Sent for backends that are drained or hold no data,
-- or when the spec or an override asks for it. Needs NODE_PRIV.
ALTER SYSTEM DROPP BACKEND ${addresses}
