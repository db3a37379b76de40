"""The pipeline's stages. Each reads its parameters, calls the library and writes its outputs."""

import os
from pathlib import Path

# Our threads do the work. Idle BLAS threads would spin beside them, and slow every start.
os.environ["OPENBLAS_NUM_THREADS"] = "1"

BETWEEN = Path(".pipeline")  # what one stage hands to the next; DVC clears it at will
