"""A simulated Apache Doris that lets a client do harm as Doris would, and counts the harm.

Each floor imports only those below it:

    servers, deployment    a world on loopback sockets; a cluster brought up without Kubernetes
    world                  the clock, the network and the processes
    cluster, sql, web      a cluster as a test, a MySQL client and an HTTP client see it
    behaviour              what Doris does: elections, heartbeats, the tablet scheduler, backups
    state                  what it remembers
    errors, faults, harm   what a client can meet, switch on and count

`world.World` is synchronous, seeded, and copyable with `pickle` or `copy.deepcopy`.
"""
