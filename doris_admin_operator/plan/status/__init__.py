"""The report: a cluster's status, from a read-only view of all that was decided. It begins in `reporting.py`."""
