"""A simulated Apache Doris that lets a client do harm as Doris would, and counts the harm.

`world.World` is the model: synchronous, seeded, and copyable with `pickle` or `copy.deepcopy`. `server.Server` puts a
world on loopback sockets. `deployment.Deployment` brings a cluster up in a world without Kubernetes.
"""
