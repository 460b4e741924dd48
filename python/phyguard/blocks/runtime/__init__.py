"""What the blocks share: faults, tags, stream items, messages and base classes."""
