-- Forgets a repository. Its snapshots stay in the storage. Needs ADMIN_PRIV.
DROP REPOSITORY ${repository}
