"""Compiles `network/` with Numba, and gives its primitives tuned bodies. Start at `engine.py`."""

import os

from digitlab.support.cores import usable_cores

# Numba and OpenMP read these when they are loaded.
os.environ.setdefault("NUMBA_NUM_THREADS", str(usable_cores()))
os.environ.setdefault("NUMBA_OPT", "2")  # as fast as 3 for this code, and quicker to compile
os.environ.setdefault("GOMP_SPINCOUNT", "2000")  # a waiting thread soon gives its core to others
os.environ["NUMBA_CACHE_LOCATOR_CLASSES"] = ",".join(
    [
        "digitlab.compiled.cache.ContentLocator",
        *("UserProvidedCacheLocator", "InTreeCacheLocator", "UserWideCacheLocator"),
    ]
)
