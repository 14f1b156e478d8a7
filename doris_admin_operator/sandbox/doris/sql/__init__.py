"""The statements that the simulated FE understands, in Doris's grammar."""
