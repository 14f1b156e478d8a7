-- Rotates the operator's own password, and gives root or admin its first. Only its hash is sent. Needs no privilege.
SET PASSWORD = ${hash}
