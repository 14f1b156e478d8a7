-- Which backends of a location tag hold less or more than their share. Needs NODE_PRIV or ADMIN_PRIV.
SHOW PROC '/cluster_balance/cluster_load_stat/location_${location}/${medium}'
