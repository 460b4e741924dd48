"""Measures the sample rate and latency that a machine can hold."""
