"""What the simulator remembers: volumes, processes, members, the catalog and the cluster that holds them."""
