"""One module for each kind of equipment: how to read its output, and how to get that live."""
