-- Registers S3 or HDFS storage for backups. The keys show in Doris's own audit log. Needs ADMIN_PRIV.
CREATE REPOSITORY ${repository} WITH ${storage} ON LOCATION ${location} PROPERTIES (${properties})
