"""How one stage hands a record to the next: a folder of NumPy arrays and one JSON file."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np


@dataclass(frozen=True)
class Stored:
    """A record that can be saved to a folder and loaded again."""

    def save(self, folder: Path) -> None:
        folder.mkdir()
        rest = {}
        for name, value in vars(self).items():
            if isinstance(value, np.ndarray):
                np.save(folder / name, value)
            else:
                rest[name] = value
        write_json(folder / "about.json", rest)

    @classmethod
    def load(cls, folder: Path) -> Self:
        """Arrays are mapped, not read, so a stage pays only for the parts that it touches."""
        arrays = {path.stem: np.asarray(np.load(path, "r")) for path in folder.glob("*.npy")}
        return cls(**arrays, **json.loads((folder / "about.json").read_bytes()))


def write_json(path: Path, value: Any) -> None:
    path.write_bytes(json.dumps(value, indent=2, ensure_ascii=False).encode() + b"\n")
