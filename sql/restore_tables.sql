-- Starts a restore of some tables. Doris overwrites tables of the same name, so the operator looks first.
-- Needs ADMIN_PRIV, or LOAD_PRIV on the database.
RESTORE SNAPSHOT ${database}.${label} FROM ${repository} ON (${tables}) PROPERTIES (${properties})
