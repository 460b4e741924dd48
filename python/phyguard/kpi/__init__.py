"""Link KPIs: their schema, resampling, logs, and a reader for each kind of equipment."""
