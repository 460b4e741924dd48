"""The metrics of an srsRAN gNB."""
