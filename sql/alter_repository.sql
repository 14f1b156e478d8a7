-- Passes changed keys on to a repository. They show in Doris's own audit log. Needs ADMIN_PRIV.
ALTER REPOSITORY ${repository} PROPERTIES (${properties})
