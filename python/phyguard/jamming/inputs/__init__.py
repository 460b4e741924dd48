"""What the networks see of a window."""
