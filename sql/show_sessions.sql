-- An FE's connections, which keep the tags that their user had at login. Lists them all with ADMIN_PRIV.
-- Needs no privilege.
SHOW PROCESSLIST
