-- Pauses balancing on the master for a rolling restart, and puts the earlier value back. Needs ADMIN_PRIV.
ADMIN SET FRONTEND CONFIG (${setting})
