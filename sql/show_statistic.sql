-- Each database's tables, tablets and replicas. It shows which databases have changed, which hold materialized views,
-- and how many replicas are in the recycle bin. Sent once a minute. Needs NODE_PRIV or ADMIN_PRIV.
SHOW PROC '/statistic'
