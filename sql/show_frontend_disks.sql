-- How much metadata each FE has, before it moves to a smaller volume. Older releases need NODE_PRIV or ADMIN_PRIV.
SHOW FRONTENDS DISKS
