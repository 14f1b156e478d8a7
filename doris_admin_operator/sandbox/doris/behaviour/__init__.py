"""What Doris does, as functions on a cluster's state. `daemons.run` is one tick of it."""
