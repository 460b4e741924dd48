"""Array geometry, calibration, features and the spoof detector."""
