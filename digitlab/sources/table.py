"""What every reader returns: a file's values, with no meaning given to them yet."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import PurePosixPath
from typing import Any

import numpy as np
from numpy.typing import NDArray

from digitlab.support.errors import DigitlabError

NUMBER = re.compile(r"[-+]?(\d+([.,]\d*)?|\.\d+)(e[-+]?\d+)?", re.I)
MISSING = re.compile(r"|nan|none|n/a|null|#[a-z/0]+[!?a]", re.I)  # as spreadsheets write it


@dataclass(frozen=True)
class Table:
    path: PurePosixPath
    # Groups of columns, side by side. Text is held as objects. Or just one array of whole images.
    blocks: list[NDArray[Any]]
    names: list[str] = field(default_factory=list)  # of the columns
    lines: Sequence[int] = ()  # each row's line, in a text file

    @classmethod
    def of(cls, path: PurePosixPath, array: NDArray[Any]) -> Table:
        array = array.astype(str).astype(object) if array.dtype.kind in "SU" else array
        return cls(path, [array.reshape(-1, 1) if array.ndim < 2 else array])

    def __len__(self) -> int:
        return len(self.blocks[0])

    @property
    def width(self) -> int:
        return sum(block.shape[1] for block in self.blocks)

    @property
    def is_flat(self) -> bool:
        return self.blocks[0].ndim == 2

    def place(self, row: int) -> str:
        return f"{self.path}, line {self.lines[row]}" if self.lines else f"{self.path}, row {row}"

    def column(self, number: int) -> NDArray[Any]:
        for block in self.blocks:
            if number < block.shape[1]:
                return block[:, number]
            number -= block.shape[1]
        raise IndexError(number)

    def numbers(self, start: int, stop: int) -> NDArray[Any]:
        """These columns as one matrix."""
        parts, first = [], 0
        for block in self.blocks:
            part = block[:, max(0, start - first) : max(0, stop - first)]
            if part.size and part.dtype == object:
                texts, part = part, as_numbers(part)
                for row, column in np.argwhere(np.isnan(part))[:1]:
                    raise DigitlabError(
                        f"{self.place(row)}, column {max(start, first) + column + 1}: "
                        f"the pixel {str(texts[row, column])[:20]!r} is not a number."
                    )
                part = narrowed(part)
            parts += [part] if part.size else []
            first += block.shape[1]
        return parts[0] if len(parts) == 1 else np.hstack(parts)

    def labels(self, number: int) -> NDArray[np.str_]:
        """If all are whole numbers, each is spelt one way: 7, 7.0 and 7.00e+00 are one class."""
        column = self.column(number)
        values, which = np.unique(
            column.astype(str) if column.dtype == object else column, return_inverse=True
        )
        texts = [str(value).strip() for value in values]
        for position in (n for n, text in enumerate(texts) if MISSING.fullmatch(text)):
            row = int(np.argmax(which == position))
            raise DigitlabError(f"{self.place(row)}: the label is missing.")
        if all(to_number(text).is_integer() for text in texts):
            texts = [str(int(to_number(text))) for text in texts]
        return np.array(texts)[which]


def to_number(text: str) -> float:
    return float(text.replace(",", ".")) if NUMBER.fullmatch(text := text.strip()) else math.nan


def as_numbers(values: NDArray[Any]) -> NDArray[np.float64]:
    """NaN stands for any text that is no number."""
    if values.dtype != object:
        return values.astype(float)
    cells = values.ravel().tolist()
    known = {cell: to_number(str(cell)) for cell in set(cells)}
    return np.array([known[cell] for cell in cells]).reshape(values.shape)


def narrowed(numbers: NDArray[Any]) -> NDArray[Any]:
    """As bytes if those can hold them all, and otherwise as float32."""
    with np.errstate(invalid="ignore", over="ignore"):
        small = numbers.astype(np.uint8)
        return small if np.array_equal(small, numbers) else numbers.astype(np.float32)
