"""From the samples of coherent channels to snapshots."""
