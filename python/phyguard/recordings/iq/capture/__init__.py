"""The samples around the start of each event."""
