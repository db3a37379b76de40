"""One CSV file with a label and an image's pixels in each row."""

import csv
import math
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from statistics import mode
from typing import Any

import numpy as np
from numpy.typing import NDArray

from digitlab.datasets.idx import MAX_BYTES, MAX_ITEMS
from digitlab.errors import DigitlabError

SEPARATORS = ";\t|,"
LABEL = re.compile(r"labels?|class|digit|target|category|y", re.I)
ROW_NAME = re.compile(r"|(image)?[ _]?id|index|unnamed.*|file(name)?|path", re.I)
NUMBER = re.compile(r"[-+]?\d+([.,]\d*)?(e[-+]?\d+)?", re.I)
MISSING = re.compile(r"|nan|n/a|null|#[a-z/0]+[!?a]", re.I)  # as spreadsheets and pandas write it
FEWEST_CELLS = 5  # a label and 2 x 2 pixels
MAX_LINE = 2**21
csv.field_size_limit(MAX_LINE)
CHUNK_ROWS = 2000

Line = tuple[int, str]  # its number in the file, and its text


@dataclass(frozen=True)
class Table:
    """Where things are in a file, as its first lines show."""

    path: Path
    name: str
    separator: str
    skip: int  # titles and header
    width: int
    label: int
    pixels: range
    order: list[int]  # of the pixels, by the numbers in their columns' names

    def read(self) -> tuple[NDArray[np.uint8], NDArray[np.str_]]:
        lines = islice(_lines(self.path, self.name), self.skip, None)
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
        cells, place = _cells(text, self.separator), f"{self.name}, line {number}"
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


def inspect(path: Path, name: str) -> Table | str:
    """The file's layout, or the reason why it is no table of labelled images."""
    head = [text for _, text in islice(_lines(path, name), 30)]
    # Commas come last, since they may be decimal commas between other separators.
    common = (
        s for s in SEPARATORS if mode(t.count(s) for t in head[::-1] or [""]) >= FEWEST_CELLS - 2
    )
    separator = next(common, ",")
    rows = [_cells(text, separator) for text in head]
    width = mode(map(len, rows[::-1] or [[]]))
    if width < FEWEST_CELLS - 1:
        return "it has no rows of pixels"
    titles = next(n for n, row in enumerate(rows) if len(row) == width or not _is_title(row, width))
    for title in head[:titles]:
        print(f"Leaving out the title of {name}: {title[:60]!r}.")
    rows = rows[titles:]

    header = _is_header(rows[0])
    width = len(rows[0]) if header else width
    names = rows[0] if header else ["pixel"] * width
    labels = [n for n, name in enumerate(names) if LABEL.fullmatch(name)]
    extras = [n for n, name in enumerate(names) if n in labels or ROW_NAME.fullmatch(name)]
    if len(labels) > 1:
        raise DigitlabError(f"{name} has {len(labels)} columns that look like labels. Keep one.")
    if not labels:
        if math.isqrt(width - len(extras)) ** 2 == width - len(extras):
            return "it has pixels and no labels"
        # The label is the first column, unless only the last one is named unlike the pixels.
        rest = [n for n in range(width) if n not in extras]
        kinds = [re.sub(r"\d+", "", names[n]) for n in rest]
        labels = [rest[-1] if kinds[0] == kinds[1] != kinds[-1] else rest[0]]
        extras = sorted(extras + labels)

    columns = [n for n in range(width) if n not in extras]
    if not columns or len(columns) != math.isqrt(len(columns)) ** 2:
        raise DigitlabError(
            f"{name} has {len(columns)} columns besides the label, which is not a square image. "
            "A 28 x 28 image takes 784."
        )
    pixels = range(columns[0], columns[-1] + 1)
    if len(pixels) != len(columns):
        raise DigitlabError(f"{name} has another column among its pixels. Move it to the front.")
    numbers = [[*map(int, re.findall(r"\d{1,9}", names[n]))] for n in pixels]
    order = sorted(range(len(pixels)), key=numbers.__getitem__)
    label = extras.index(labels[0])
    return Table(path, name, separator, titles + header, width, label, pixels, order)


def _lines(path: Path, name: str) -> Iterator[Line]:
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


def _cells(text: str, separator: str) -> list[str]:
    return [cell.strip() for cell in next(csv.reader([text], delimiter=separator))]


def _is_title(row: list[str], width: int) -> bool:
    """Whether a line is far shorter than a row, and has words where a row would have pixels."""
    filled = [cell for cell in row if cell]
    numbers = sum(bool(NUMBER.fullmatch(cell)) for cell in filled)
    return len(filled) <= width / 2 and numbers <= len(filled) / 2


def _is_header(row: list[str]) -> bool:
    """Whether the cells are mostly words, or count upwards as column numbers do."""
    if sum(not NUMBER.fullmatch(cell) for cell in row) > len(row) / 2:
        return True
    middle = row[1:-1]
    counting = ([str(start + n) for n in range(len(middle))] for start in (0, 1, 2))
    return len(row) >= FEWEST_CELLS and middle in counting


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
