-- Counts unhealthy tablets. It walks every tablet, so it is sent seldom, and before a disruptive step.
-- Needs NODE_PRIV or ADMIN_PRIV.
SHOW PROC '/cluster_health/tablet_health'
