"""Reaching a Kubernetes cluster, and the Doris in it."""
