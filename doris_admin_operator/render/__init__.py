"""Node groups as Kubernetes objects. Pure."""
