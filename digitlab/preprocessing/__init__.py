"""Splitting a data set, correcting its labels, and downsampling its images."""
