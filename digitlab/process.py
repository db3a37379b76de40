"""Settings that suit a process of our own: a stage, a command or a search's trials.

The library never makes them by itself, since its host may be someone's notebook.
"""

import ctypes
import os
import platform
import shlex
import subprocess
import sys
import warnings
from typing import Any

M_TRIM_THRESHOLD, M_MMAP_MAX = -1, -4  # These are options of glibc's mallopt.

# With these options, Popen starts a process that Ctrl-C and a closed terminal do not reach.
DETACHED: dict[str, Any] = {"start_new_session": True}
if sys.platform == "win32":
    DETACHED = {"creationflags": subprocess.CREATE_NEW_PROCESS_GROUP}


def tune_threads() -> None:
    """Call this before NumPy and Numba are imported, which read these variables."""
    # Our threads do the work. Idle BLAS threads would spin beside them, and slow every start.
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
    # A waiting OpenMP thread then gives up its core after 0.2 ms.
    os.environ.setdefault("GOMP_SPINCOUNT", "10000")
    # Our own limit for pictures is below Pillow's, and comes with a clearer message.
    warnings.filterwarnings("ignore", "Image size .* exceeds limit")


def keep_freed_memory() -> None:
    """Training frees and takes large arrays at every step, and fresh pages are slow to get."""
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).mallopt(M_MMAP_MAX, 0)
        ctypes.CDLL(None).mallopt(M_TRIM_THRESHOLD, 2**29)


def shell_words(*words: object) -> str:
    """Return these words as the user's shell needs them."""
    texts = [str(word) for word in words]
    return subprocess.list2cmdline(texts) if sys.platform == "win32" else shlex.join(texts)
