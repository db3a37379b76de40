"""Training a network. Start at `train.py`."""
