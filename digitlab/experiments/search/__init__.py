"""Searching settings: Optuna chooses the trials, and Dask runs them. Start at `study.py`."""
