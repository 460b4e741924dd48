"""As much of IEEE 802.11a/g as it takes to find a frame and read its transmitter's address."""
