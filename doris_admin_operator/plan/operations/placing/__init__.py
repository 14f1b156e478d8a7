"""Carrying out `replicaPlacement`. Start at `stage.py`."""
