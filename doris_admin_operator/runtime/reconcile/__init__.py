"""One pass over one cluster. It begins in `reconciler.py`."""
