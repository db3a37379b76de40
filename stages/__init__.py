"""The pipeline's stages. Each reads its parameters, calls the library and writes its outputs."""

import atexit
import gc
import os
from pathlib import Path

# Our threads do the work. Idle BLAS threads would spin beside them, and slow every start.
os.environ["OPENBLAS_NUM_THREADS"] = "1"
# A stage makes little garbage, and searching the libraries' many objects for it is slow.
gc.set_threshold(200_000)
atexit.register(gc.freeze)

BETWEEN = Path(".pipeline")  # what one stage hands to the next; DVC clears it at will
