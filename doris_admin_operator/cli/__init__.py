"""The `doris-admin-operator` command and `kubectl doris`."""
