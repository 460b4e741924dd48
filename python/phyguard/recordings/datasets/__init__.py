"""Labelled windows on disk, and where their labels come from."""
