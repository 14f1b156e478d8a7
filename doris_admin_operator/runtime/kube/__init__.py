"""The connection to a real API server."""
