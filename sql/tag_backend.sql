-- Gives a pool's backend its location tag back. Needs NODE_PRIV.
ALTER SYSTEM MODIFY BACKEND ${address} SET (${tags})
