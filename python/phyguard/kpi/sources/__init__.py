"""Equipment that reports KPIs, live or from its saved output."""
