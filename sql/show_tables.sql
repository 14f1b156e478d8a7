-- Finds the tables that a restore would overwrite. Needs a privilege on the database.
SHOW TABLES FROM ${database}
