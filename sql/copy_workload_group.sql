-- Gives a tag a workload group that others have, without which its users' queries fail. Needs ADMIN_PRIV.
CREATE WORKLOAD GROUP IF NOT EXISTS ${group} FOR ${tag} PROPERTIES (${properties})
