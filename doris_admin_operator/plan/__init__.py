"""From a snapshot to steps and status. Pure: no I/O, and no clock but the snapshot's."""
