"""Compiles `network/` with Numba, and gives its primitives tuned bodies. Start at `engine.py`."""

from digitlab.support.cores import free_cores

FREE_CORES = free_cores()
next(FREE_CORES)  # watches from here on, while Numba loads
