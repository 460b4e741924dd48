"""The displays' widgets. Only a display block loads them."""
