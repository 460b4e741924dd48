"""Reads what a signal is from a few milliseconds of its IQ."""
