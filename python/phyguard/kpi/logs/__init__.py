"""KPI logs: tables with a time and a column for each KPI."""
