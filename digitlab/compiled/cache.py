"""Where compiled code is kept.

Numba's own cache belongs to one folder, so DVC's temporary workspaces would each compile afresh,
and it overlooks edits to a function in another file. This one is keyed by all the source's content.
"""

import hashlib
import sys
from functools import cache
from pathlib import Path
from typing import Any, Self

import numba
import numpy as np
from llvmlite.binding import get_host_cpu_features, get_host_cpu_name

from digitlab.compiled.edits import digest
from digitlab.network import epoch
from digitlab.storage.folders import user_cache

LIBRARY = Path(__file__).parent.parent


@cache
def fingerprint() -> str:
    """The CPU is part of it, since Numba's index of a folder has no lock to keep two apart."""
    paths = (path for name in ("network", "compiled") for path in (LIBRARY / name).rglob("*.py"))
    sources = sorted((path.relative_to(LIBRARY).as_posix(), path.read_bytes()) for path in paths)
    used = digest(epoch.run, with_tables=True)  # This covers what network/ imports from elsewhere.
    versions = numba.__version__, np.__version__, sys.version_info[:2]
    cpu = (
        numba.config.CPU_NAME or get_host_cpu_name(),
        numba.config.CPU_FEATURES or get_host_cpu_features().flatten(),
    )
    return hashlib.sha256(repr((sources, used, versions, cpu)).encode()).hexdigest()[:32]


def cache_folder() -> Path:
    return user_cache("compiled") / fingerprint()


class ContentLocator:
    """A cache locator, as NUMBA_CACHE_LOCATOR_CLASSES takes them."""

    @classmethod
    def from_function(cls, function: Any, _: str) -> Self | None:
        return cls() if function.__module__.startswith("digitlab.") else None

    def get_cache_path(self) -> str:
        return str(cache_folder())

    def ensure_cache_path(self) -> None:
        cache_folder().mkdir(exist_ok=True)

    def get_source_stamp(self) -> str:
        return fingerprint()

    def get_disambiguator(self) -> str:
        return ""
