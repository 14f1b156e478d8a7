"""`kubectl doris status`."""
