-- Rotates the password of the operator's own user. Only its hash is sent. Needs no privilege.
SET PASSWORD = ${hash}
