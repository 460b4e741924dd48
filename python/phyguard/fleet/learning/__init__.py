"""What a node does with its windows."""
