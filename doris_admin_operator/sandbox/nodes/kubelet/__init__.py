"""The stand-in kubelet: pods, their containers and probes, and port-forwards."""
