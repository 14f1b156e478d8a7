-- The frontends, the master and the quorum. Sent at every look at a cluster.
SHOW FRONTENDS
