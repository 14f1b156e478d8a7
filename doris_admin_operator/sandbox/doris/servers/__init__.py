"""A world on loopback sockets, for real MySQL, HTTP and journal clients."""
