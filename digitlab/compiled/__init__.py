"""Compiles `network/` with Numba, and gives its primitives tuned bodies. Start at `engine.py`."""

from digitlab.compiled.cores import FreeCores

FREE_CORES = FreeCores()  # It watches from here on, while Numba loads.
