"""What is on the air beyond the usual, and what its structure says that it is."""
