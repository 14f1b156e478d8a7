-- The backends, their disks and their drains. Sent at every look at a cluster. Older releases need NODE_PRIV or ADMIN_PRIV.
SHOW BACKENDS
