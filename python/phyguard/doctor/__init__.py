"""Checks of an installation and of a radio, each with its remedy."""
