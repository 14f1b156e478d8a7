"""The handlers of statements, by subject. Each module lists its own in `STATEMENTS`."""
