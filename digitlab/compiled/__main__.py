"""Compile the network ahead of its first use. `make` does so while it installs other libraries."""

import numpy as np

from digitlab.compiled import engine
from digitlab.network.architecture import Architecture, blank_weights, build
from digitlab.network.backprop import Settings
from digitlab.network.epoch import Batches

if __name__ == "__main__":
    # One compiled function serves every network, so the smallest will do.
    layers = build(Architecture(), (1, 1, 1), 2, 0, blank_weights)
    blank = Batches(np.zeros((1, 1, 1, 1), np.uint8), size=1)
    engine.run(layers, [], blank, Settings(), np.random.default_rng(0))
