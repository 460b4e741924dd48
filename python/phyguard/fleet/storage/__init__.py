"""The files of a server and of a node."""
