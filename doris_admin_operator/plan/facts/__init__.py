"""Questions about a cluster. They take a read-only view, and decide nothing."""
