"""Learns what is normal: while running, or from recordings."""
