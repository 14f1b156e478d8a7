-- Pauses balancing on the master for a rolling restart, or lets it accept a backup or restore with a long timeout or
-- with temporary partitions. Afterwards it puts the earlier value back. Needs ADMIN_PRIV.
ADMIN SET FRONTEND CONFIG (${setting})
