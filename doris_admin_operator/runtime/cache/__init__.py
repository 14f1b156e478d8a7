"""What the operator knows of Kubernetes without asking."""
