"""A real control plane on loopback, with stand-in nodes and a simulated Doris."""
