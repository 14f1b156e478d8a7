"""The manifests that -f names."""
