"""What every part shares: errors, time, files, outputs and events."""
