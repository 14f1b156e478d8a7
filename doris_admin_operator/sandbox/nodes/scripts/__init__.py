"""What the entry scripts of the official Doris images do, each as a small state machine."""
