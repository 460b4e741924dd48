"""What every part shares: errors, time, files, tables, outputs and events."""
