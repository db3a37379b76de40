"""The state of a training that is under way, from which it can go on after being stopped."""

import hashlib
import json
import sys
import zipfile
from collections.abc import Sequence
from functools import cached_property
from importlib.metadata import version
from pathlib import Path
from time import monotonic
from typing import Any

import numpy as np
from numpy.typing import NDArray

from digitlab.project.library import full_version
from digitlab.settings.params import Train
from digitlab.storage.drafts import staged

SHORTEST_WAIT = 2  # At least so many seconds pass between two checkpoints.
WAIT_FACTOR = 400  # The wait is also so many times as long as the last one took to write.


class Checkpoint:
    """It belongs to some parameters, some arrays of data and this code, and to nothing else."""

    def __init__(
        self, path: Path, params: Train, data: Sequence[NDArray[Any]], code: bytes
    ) -> None:
        self.path, self.params, self.data, self.code = path, params, data, code
        # The library is hashed at once, since its files may be edited while the old code trains.
        self.library = full_version()
        self.due = monotonic() + SHORTEST_WAIT

    @cached_property
    def key(self) -> str:
        versions = [self.library, *map(version, ("numpy", "numba"))]
        digest = hashlib.sha256(repr([self.params, versions, self.code]).encode())
        for array in self.data:
            digest.update(repr(array.shape).encode())
            digest.update(np.ascontiguousarray(array).data)
        return digest.hexdigest()

    def load(self) -> Any:
        """Return the saved state, or None if there is none that belongs to this run."""
        try:
            with np.load(self.path) as arrays:
                if str(arrays["key"]) != self.key:
                    return None

                def with_arrays(value: dict[str, Any]) -> Any:
                    return arrays[value["array"]] if "array" in value else value

                state = json.loads(str(arrays["state"]), object_hook=with_arrays)
        except OSError, ValueError, KeyError, EOFError, zipfile.BadZipFile:
            return None
        print("Going on from where this training was stopped.", file=sys.stderr)
        return state

    def save_now_and_then(self, state: Any) -> None:
        """The state becomes JSON, in which each array is replaced by its name in the file."""
        if monotonic() < self.due:
            return
        arrays: dict[str, Any] = {"key": self.key}
        start = monotonic()

        def by_name(array: NDArray[Any]) -> dict[str, str]:
            name = f"array_{len(arrays)}"
            arrays[name] = array
            return {"array": name}

        text = json.dumps(state, default=by_name)
        with staged(self.path.parent) as draft:
            np.savez(draft / self.path.name, state=text, **arrays)
        self.due = monotonic() + max(SHORTEST_WAIT, WAIT_FACTOR * (monotonic() - start))

    def remove(self) -> None:
        self.path.unlink(missing_ok=True)
