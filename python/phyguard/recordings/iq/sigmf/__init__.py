"""SigMF: reading, writing and annotating."""
