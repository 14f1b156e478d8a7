"""DorisBackup, DorisBackupSchedule and DorisRestore."""
