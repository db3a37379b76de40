"""The compiled part of the trainer. Start reading at `backprop.py`."""
