"""Writing CSV files that are safe to open in a spreadsheet."""

import csv
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "'")
CHUNK = 50_000


def as_text(texts: Iterable[str]) -> NDArray[Any]:
    """Put an apostrophe before any text that a spreadsheet would run as a formula."""
    return np.array(["'" * text.startswith(FORMULA_STARTS) + text for text in texts], object)


def write_csv(path: Path, columns: Mapping[str, Any]) -> None:
    """Fractions are rounded to six places. Pass users' text through `as_text` first."""
    arrays = [np.asarray(column) for column in columns.values()]
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(columns)
        for start in range(0, len(arrays[0]), CHUNK):
            parts = (array[start : start + CHUNK] for array in arrays)
            rounded = (p.astype(float).round(6) if p.dtype.kind == "f" else p for p in parts)
            writer.writerows(zip(*(part.tolist() for part in rounded), strict=True))
