"""Reading the rows of a CSV file, each a label and an image's pixels."""

import csv
import math
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from digitlab.sources.idx import MAX_BYTES, MAX_ITEMS
from digitlab.support.errors import DigitlabError

SEPARATORS = ";\t|,"
NUMBER = re.compile(r"[-+]?\d+([.,]\d*)?(e[-+]?\d+)?", re.I)
MISSING = re.compile(r"|nan|n/a|null|#[a-z/0]+[!?a]", re.I)  # as spreadsheets and pandas write it
MAX_LINE = 2**21
CHUNK_ROWS = 2000

csv.field_size_limit(MAX_LINE)

Line = tuple[int, str]  # its number in the file, and its text


@dataclass(frozen=True)
class Table:
    """Where things are in a file: see `table_layout.py`."""

    path: Path
    name: str
    separator: str
    skip: int  # titles and header
    width: int
    label: int
    pixels: range
    order: list[int]  # of the pixels, by the numbers in their columns' names

    def read(self) -> tuple[NDArray[np.uint8], NDArray[np.str_]]:
        lines = islice(read_lines(self.path, self.name), self.skip, None)
        pixels, labels = bytearray(), []
        while chunk := list(islice(lines, CHUNK_ROWS)):
            rows = self._parse(chunk)
            for (number, _), label in zip(chunk, rows["extras"][:, self.label], strict=True):
                if MISSING.fullmatch(label.strip()):
                    raise DigitlabError(f"{self.name}, line {number}: the label is missing.")
                labels.append(label.strip())
            pixels += rows["pixels"].take(self.order, axis=1).tobytes()
            if len(labels) > MAX_ITEMS or len(pixels) > MAX_BYTES:
                raise DigitlabError(
                    f"{self.name} is past the limit of {MAX_ITEMS:,} rows or 4 GiB."
                )
        if not labels:
            raise DigitlabError(f"{self.name} has a header and no rows.")
        side = math.isqrt(len(self.pixels))
        return np.frombuffer(pixels, np.uint8).reshape(-1, side, side), _tidy(labels)

    def _parse(self, chunk: list[Line]) -> dict[str, NDArray[Any]]:
        dtype = [
            ("before", object, (self.pixels.start,)),
            ("pixels", np.uint8, (len(self.pixels),)),
            ("after", object, (self.width - self.pixels.stop,)),
        ]
        try:
            texts = [text for _, text in chunk]
            rows = np.loadtxt(texts, dtype, None, self.separator, quotechar='"')
            rows = rows.reshape(len(chunk))  # fails if an open quote swallowed some lines
        except ValueError:  # a bad row, or pixels written like 12.0
            rows = np.array([self._parse_slowly(*line) for line in chunk], dtype)
        return {"pixels": rows["pixels"], "extras": np.hstack([rows["before"], rows["after"]])}

    def _parse_slowly(self, number: int, text: str) -> tuple[list[str], list[int], list[str]]:
        cells, place = split_cells(text, self.separator), f"{self.name}, line {number}"
        if len(cells) != self.width:
            raise DigitlabError(
                f"{place}: {len(cells)} cells, where a row has {self.width}. "
                "Is a label or a pixel missing, or one too many?"
            )
        start, stop = self.pixels.start, self.pixels.stop
        levels = {cell: _grey_level(cell) for cell in set(cells[start:stop])}
        pixels = [levels[cell] for cell in cells[start:stop]]
        if -1 in pixels:
            column = start + pixels.index(-1)
            raise DigitlabError(
                f"{place}, column {column + 1}: the pixel {cells[column][:20]!r} "
                "is not a whole number from 0 to 255."
            )
        return cells[:start], pixels, cells[stop:]


def read_lines(path: Path, name: str) -> Iterator[Line]:
    """The lines that are not empty, without the empty cells that a spreadsheet appends."""
    with path.open(encoding="utf-8-sig") as file:
        try:
            for number, line in enumerate(iter(lambda: file.readline(MAX_LINE), ""), start=1):
                if len(line) == MAX_LINE:
                    raise DigitlabError(f"{name}, line {number}: over {MAX_LINE:,} characters.")
                if line.strip(SEPARATORS + ' "\n'):
                    yield number, line.rstrip(SEPARATORS + " \n")
        except UnicodeDecodeError:
            raise DigitlabError(f'{name} is not UTF-8 text. Save it as "CSV UTF-8".') from None


def split_cells(text: str, separator: str) -> list[str]:
    return [cell.strip() for cell in next(csv.reader([text], delimiter=separator))]


def _tidy(labels: list[str]) -> NDArray[np.str_]:
    """If all labels are whole numbers, spell each one way: 7, 7.0 and 7.00e+00 are one class."""
    numbers = {label: _number(label) for label in set(labels)}
    if all(number.is_integer() for number in numbers.values()):
        labels = [str(int(numbers[label])) for label in labels]
    return np.array(labels)


def _number(cell: str) -> float:
    return float(cell.replace(",", ".")) if NUMBER.fullmatch(cell) else math.nan


def _grey_level(cell: str) -> int:
    value = _number(cell)
    return int(value) if 0 <= value <= 255 and value.is_integer() else -1
