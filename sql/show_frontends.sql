-- The frontends, the master and the quorum. Sent at every look at a cluster. Older releases need NODE_PRIV or ADMIN_PRIV.
SHOW FRONTENDS
