"""Reading a cluster's snapshot from Kubernetes and Doris."""
