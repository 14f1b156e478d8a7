"""The planner run to its end over an imagined cluster, in which every step has the effect that it is meant to have."""
