"""Measures the operator's process on the sandbox. Run `python -m benchmarks` in a checkout."""
