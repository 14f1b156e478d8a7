"""`kubectl doris report`."""
