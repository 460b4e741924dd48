"""Either chain, live and headless, with a watchdog and outputs. ``serve.serve`` runs it."""
