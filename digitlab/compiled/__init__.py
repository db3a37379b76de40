"""Compiles `network/` with Numba, and gives its primitives tuned bodies. Start at `engine.py`."""

import os

from digitlab.support.cores import free_cores, usable_cores

# Numba and OpenMP read these when they are loaded.
os.environ.setdefault("NUMBA_NUM_THREADS", str(usable_cores()))
os.environ.setdefault("NUMBA_OPT", "2")  # as fast as 3 for this code, and quicker to compile
os.environ.setdefault("GOMP_SPINCOUNT", "10000")  # a waiting thread gives up its core in 0.2 ms
os.environ["NUMBA_CACHE_LOCATOR_CLASSES"] = ",".join(
    [
        "digitlab.compiled.cache.ContentLocator",
        *("UserProvidedCacheLocator", "InTreeCacheLocator", "UserWideCacheLocator"),
    ]
)
FREE_CORES = free_cores()
next(FREE_CORES)  # watches from here on, while Numba loads
