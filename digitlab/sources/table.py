"""What a data file holds, before any meaning is given to it."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from digitlab.sources.files import File

NUMBER = re.compile(r"[-+]?(\d+([.,]\d*)?|\.\d+)(e[-+]?\d+)?", re.I)
# R, pandas and spreadsheets write these for a missing value. The syllable "na" is a class.
MISSING = re.compile(r"|NA|nan|NaN|N/A|n/a|NULL|null|#[A-Z/0]+[!?A]")
LABEL = re.compile(r"labels?|class(es|[ _]?id)?|digits?|targets?|category|y", re.I)
FEWEST_PIXELS = 9
# Fewer numbers than a square of this side holds are taken for pixels only if their names say so.
SMALLEST_SIDE = 5

Columns = dict[str, NDArray[Any]]
Texts = NDArray[np.str_]


@dataclass(frozen=True)
class Table:
    file: File
    columns: Columns = field(default_factory=dict)  # all but the pixels, by name or from "1" on
    pixels: Any = None  # an array of whole images, or of rows that may have a label at one end
    pictures: list[File] = field(default_factory=list)  # picture files that the table holds
    lines: Sequence[int] = ()  # each row's line, in a text file
    class_names: dict[str, list[str]] = field(default_factory=dict)  # for columns of numbers

    def __post_init__(self) -> None:
        for name, column in self.columns.items():
            self.columns[name] = np.asarray(column)  # A reader may give plain lists.

    def __len__(self) -> int:
        if self.pixels is not None:
            return len(self.pixels)
        return max([len(self.pictures), *map(len, self.columns.values())])

    @property
    def path(self) -> str:
        return self.file.path

    @property
    def has_images(self) -> bool:
        return self.pixels is not None or bool(self.pictures)

    def place(self, row: int) -> str:
        return f"{self.path}, line {self.lines[row]}" if self.lines else f"{self.path}, row {row}"


def pixel_columns(names: list[str], is_numeric: list[bool]) -> range:
    """Find the columns that hold pixels. They have numbers, and mostly names of one kind."""
    numeric = [n for n, name in enumerate(names) if is_numeric[n] and not LABEL.fullmatch(name)]
    kinds = {n: re.sub(r"\d+", "0", names[n]) for n in numeric}
    if not numeric:
        return range(0)
    [(usual, count)] = Counter(kinds.values()).most_common(1)
    if count >= FEWEST_PIXELS and 2 * count > len(numeric):
        numeric = [n for n in numeric if kinds[n] == usual]
    elif len(numeric) < SMALLEST_SIDE**2:
        return range(0)
    return range(numeric[0], numeric[-1] + 1)


def table_of(file: File, columns: Columns, pixels: Any, names: list[str], **rest: Any) -> Table:
    """Make a table, in which one-hot columns are joined into one. `names` are the pixels'."""
    if pixels is not None and pixels.ndim == 2:
        if (one_hot_positions(pixels[:50]) >= 0).all():  # No image has just one pixel of 1.
            names = names or [str(number) for number in range(pixels.shape[1])]
            columns = columns | dict(zip(names, pixels.T, strict=True))
            pixels = None
        elif names:  # A spreadsheet may have sorted the columns.
            numbers = [[int(digits) for digits in re.findall(r"\d{1,9}", n)] for n in names]
            if numbers != sorted(numbers):
                pixels = pixels[:, sorted(range(len(names)), key=lambda column: numbers[column])]

    binary = [name for name, column in columns.items() if _is_binary(column)]
    if len(binary) > 1:
        positions = one_hot_positions(np.column_stack([as_numbers(columns[n]) for n in binary]))
        if np.mean(positions >= 0) > 0.9 and len(set(positions.tolist()) - {-1}) > 1:
            classes = np.arange(len(binary)) if all(map(str.isdigit, binary)) else np.array(binary)
            labels = np.where(positions >= 0, classes.astype(str)[positions], "")
            columns = {"label": labels} | {n: c for n, c in columns.items() if n not in binary}
    return Table(file, columns, pixels, **rest)


def _is_binary(column: NDArray[Any]) -> bool:
    return bool(np.isin(as_numbers(column[:50]), (0, 1)).all())


def one_hot_positions(matrix: NDArray[Any]) -> NDArray[np.int64]:
    """Return where the 1 stands in each row, or -1 for a row that is not one-hot."""
    is_one_hot = (np.count_nonzero(matrix, axis=1) == 1) & (matrix.max(axis=1) == 1)
    return np.where(is_one_hot, matrix.argmax(axis=1), -1)


def as_labels(column: NDArray[Any]) -> Texts:
    """A missing label becomes empty. Among whole numbers, 7, 7.0 and 7.00e+00 are one class."""
    values = column.astype(str) if column.dtype == object else column
    values, positions = np.unique(values, return_inverse=True)
    texts = [str(value).strip() for value in values]
    texts = ["" if MISSING.fullmatch(text) else text for text in texts]
    if all(to_number(text).is_integer() for text in texts if text):
        texts = [str(int(to_number(text))) if text else "" for text in texts]
    return np.array(texts, str)[positions]


def to_number(text: str) -> float:
    return float(text.replace(",", ".")) if NUMBER.fullmatch(text.strip()) else math.nan


def as_numbers(values: NDArray[Any]) -> NDArray[np.float64]:
    """NaN stands for any text that is no number."""
    if values.dtype.kind in "buif":
        return values.astype(float)
    cells = values.ravel().tolist()
    known = {cell: to_number(str(cell)) for cell in set(cells)}
    return np.array([known[cell] for cell in cells]).reshape(values.shape)


def narrowed(numbers: NDArray[Any]) -> NDArray[Any]:
    """Return these numbers as bytes if those can hold them all, and otherwise as float32."""
    with np.errstate(invalid="ignore", over="ignore"):
        small = numbers.astype(np.uint8)
        return small if np.array_equal(small, numbers) else numbers.astype(np.float32)
