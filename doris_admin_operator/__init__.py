"""A Kubernetes operator for Apache Doris that drains before it shrinks."""

__version__ = "0.1.0"
