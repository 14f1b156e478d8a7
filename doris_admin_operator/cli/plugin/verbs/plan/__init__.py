"""`kubectl doris plan`."""
