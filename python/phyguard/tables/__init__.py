"""Tables as people save them: delimited text and JSON Lines."""
