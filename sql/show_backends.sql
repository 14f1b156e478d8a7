-- The backends, their disks and their drains. Sent at every look at a cluster.
SHOW BACKENDS
