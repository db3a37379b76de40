"""Random numbers that depend on a key alone, so it cannot matter which thread draws them."""

import numpy as np

from digitlab.engine.jit import kernel
from digitlab.engine.layout import Real


@kernel
def derive(key: int, number: int) -> int:
    """A new key, unrelated to that of any other `number`. This is the SplitMix64 generator."""
    bits = np.uint64(key) + np.uint64(number + 1) * np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return int(np.int64(bits ^ (bits >> np.uint64(31))))


@kernel
def uniform(key: int, number: int) -> Real:
    """The `number`-th draw for a key, between -1 and 1."""
    return np.float32(np.int32(derive(key, number) >> 32)) * np.float32(2.0**-31)
