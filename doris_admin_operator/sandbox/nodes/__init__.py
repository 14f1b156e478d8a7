"""Stand-ins for Kubernetes nodes: scheduler, storage, kubelet, DNS and the Doris images' entry scripts.

`core.Nodes` is synchronous and deterministic, and holds only plain data, so it can be copied or pickled with its
`World`. `live.py` drives it against a real API server.
"""
