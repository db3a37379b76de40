"""The pipeline's stages. Each reads its parameters, calls the library and writes its outputs."""

import os

# Our threads do the work. Idle BLAS threads would spin beside them, and slow every start.
os.environ["OPENBLAS_NUM_THREADS"] = "1"
