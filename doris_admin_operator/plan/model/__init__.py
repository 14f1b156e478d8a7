"""The types that a plan is made from and of."""
