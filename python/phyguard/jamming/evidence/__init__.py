"""Weighs the signals found, the network and the KPIs against each other."""
