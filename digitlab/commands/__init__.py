"""The `digitlab` commands. Each module's `run` takes the arguments that `cli.py` declares."""
