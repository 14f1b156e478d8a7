"""Backups, their schedules and restores, as the planner's last stage. It begins in `stage.py`."""
