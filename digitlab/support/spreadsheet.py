"""Writing CSV files that are safe to open in a spreadsheet."""

import csv
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

FORMULA_STARTS = ("=", "+", "-", "@", "'")
CONTROL = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029]")
PLAIN_NUMBER = re.compile(r"(0|[1-9]\d{0,7})(\.\d{0,5}[1-9])?")
CHUNK = 50_000


def as_text(texts: Iterable[str]) -> NDArray[Any]:
    """Spell out control characters, and put an apostrophe before what could run as a formula."""
    lines = (CONTROL.sub(lambda found: repr(found[0])[1:-1], text) for text in texts)
    return np.array([f"'{x}" if x.startswith(FORMULA_STARTS) else x for x in lines], object)


def answer_as_text(answer: str) -> str:
    """The same, and an apostrophe before what a spreadsheet would retype, such as 007 or 3-4."""
    text = str(as_text([answer])[0])
    is_safe = PLAIN_NUMBER.fullmatch(text) or not re.search(r"\d", text) or text.startswith("'")
    return text if is_safe else f"'{text}"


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
