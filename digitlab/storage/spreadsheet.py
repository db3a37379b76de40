"""CSV files as spreadsheets save them, and CSV files that are safe to open in one."""

import csv
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

# Commas come last, since they may be decimal commas between the other separators.
SEPARATORS = ";\t|,"
NOT_UTF8 = 'is not UTF-8 text. Save it as "CSV UTF-8".'
FORMULA_STARTS = ("=", "+", "-", "@", "'")
CONTROL = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029]")
PLAIN_NUMBER = re.compile(r"(0|[1-9]\d{0,7})(\.\d{0,5}[1-9])?")
ROWS_AT_ONCE = 50_000


def split_line(text: str, separator: str | None) -> list[str]:
    """Return a line's cells. No separator stands for runs of spaces."""
    line = text if separator else text.strip()
    try:
        [cells] = csv.reader([line], delimiter=separator or " ", skipinitialspace=True)
    except csv.Error:  # With the wrong separator, a long line is one cell past the reader's limit.
        return [line]
    return [cell.strip() for cell in cells]


def as_text(texts: Iterable[str]) -> NDArray[Any]:
    """Spell out control characters, and put an apostrophe before what could run as a formula."""
    cells = []
    for text in texts:
        cell = CONTROL.sub(lambda found: repr(found[0])[1:-1], text)
        cells.append(f"'{cell}" if cell.startswith(FORMULA_STARTS) else cell)
    return np.array(cells, object)


def answer_as_text(answer: str) -> str:
    """Do as `as_text` does, and also protect what a spreadsheet would retype, such as 007."""
    text = str(as_text([answer])[0])
    is_safe = PLAIN_NUMBER.fullmatch(text) or not re.search(r"\d", text) or text.startswith("'")
    return text if is_safe else f"'{text}"


def write_csv(path: Path, columns: Mapping[str, Any]) -> None:
    """Write a table, with fractions rounded. Pass users' text through `as_text` first."""
    arrays = [np.asarray(column) for column in columns.values()]
    arrays = [x.astype(float).round(6) if x.dtype.kind == "f" else x for x in arrays]
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(columns)
        for start in range(0, len(arrays[0]), ROWS_AT_ONCE):
            parts = [array[start : start + ROWS_AT_ONCE].tolist() for array in arrays]
            writer.writerows(zip(*parts, strict=True))
