"""What `generate.py` writes. Each module returns the text of its files, by path from the repository's root."""
