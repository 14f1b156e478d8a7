"""The metadata layer: Doris over SQL and HTTP. It knows nothing of Kubernetes."""
