"""The Flower app. It uses only Flower's public API, so a plain ``flwr run`` can start it."""
