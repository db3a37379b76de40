"""How one stage hands a record to the next: a folder of NumPy arrays and one JSON file."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np

from digitlab.support.files import write_json


@dataclass(frozen=True)
class Stored:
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
