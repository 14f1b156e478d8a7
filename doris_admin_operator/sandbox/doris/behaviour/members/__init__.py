"""How members start, join, vote, answer heartbeats and leave."""
