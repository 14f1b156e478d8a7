-- The replica allocations of many tables at once, before a scale-in. Tables that it leaves out are read one by one.
-- The LIMIT keeps a global sql_select_limit from cutting the answer short.
SELECT DISTINCT TABLE_SCHEMA, TABLE_NAME, REPLICA_ALLOCATION
FROM information_schema.partitions
WHERE TABLE_CATALOG = "internal"
LIMIT 1000000000
