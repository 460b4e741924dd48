"""The steps between samples and windows."""
