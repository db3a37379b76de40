"""Runs of the pipeline, as git and DVC record them."""
