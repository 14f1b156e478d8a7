-- The id and name of every database. Unlike SHOW DATABASES it hides none, and unlike "/dbs" it sums no sizes.
-- Needs NODE_PRIV or ADMIN_PRIV.
SHOW PROC '/jobs'
