"""As much of IEEE 802.11a/g as it takes to read a transmitter's address."""
