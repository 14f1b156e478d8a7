"""The operator's process: leadership, scheduling, admission and probes. It begins in `assembly.py`."""
