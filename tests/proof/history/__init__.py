"""The parts of a wide history: where it starts, its steps, and what is checked."""
