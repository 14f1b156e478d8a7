-- The users, so that none is locked out as tables move to other tags. Needs ADMIN_PRIV or GRANT_PRIV.
SHOW ALL GRANTS
