"""What the commands do with a running fleet: serve, deliver, train and report."""
