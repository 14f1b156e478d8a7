"""The stages that bring Kubernetes objects to what is wanted."""
