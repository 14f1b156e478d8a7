-- Registers S3 or HDFS storage to restore from. The keys show in Doris's own audit log. Needs ADMIN_PRIV.
CREATE READ ONLY REPOSITORY ${repository} WITH ${storage} ON LOCATION ${location} PROPERTIES (${properties})
