"""Epochs, the schedule, and the history of a run."""
