"""Reading a table of text, as programs and spreadsheets save them."""

import csv
import io
import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, islice
from statistics import mode
from typing import Any

import numpy as np
from numpy.typing import NDArray

from digitlab.sources.archive import MAX_BYTES, MAX_ITEMS, File
from digitlab.sources.table import NUMBER, Table, as_numbers, narrowed
from digitlab.support.errors import DigitlabError

SEPARATORS = ";\t|,"  # commas come last, since they may be decimal commas between the others
LABEL = re.compile(r"labels?|class(es)?|digits?|targets?|category|y", re.I)
ROW_NAME = re.compile(
    r"|(image|img)?[ _]?(id|index|name|path)?|unnamed.*|file[ _]?(name|path)?", re.I
)
NARROW = 9  # a table with fewer columns holds no images
MAX_LINE, HEAD, CHUNK_ROWS = 2**21, 30, 2000

csv.field_size_limit(MAX_LINE)

Line = tuple[int, str]  # its number in the file, and its text


@dataclass(frozen=True)
class Layout:
    separator: str | None  # None for runs of spaces
    titles: int
    names: list[str]
    width: int
    numeric: range  # the columns that must hold numbers. Those at either end may be labels


def holds_numbers(file: File) -> bool:
    """Whether a file of whatever name starts with long rows of numbers."""
    lines = file.read(2**16).decode("latin-1").splitlines()[:HEAD]
    cells = (re.split(r'[\s,;|"]+', line) for line in lines)
    return any(
        sum(map(bool, map(NUMBER.fullmatch, row))) > max(NARROW, len(row) / 2) for row in cells
    )


def read_text(file: File) -> Table | None:
    lines = _lines(file)
    if not (head := list(islice(lines, HEAD))):
        return None
    layout = _layout([text for _, text in head])
    for _, title in head[: layout.titles]:
        print(f"Leaving out the title of {file.path}: {title[:60]!r}.")

    rows, chunks, numbers = chain(head[layout.titles + bool(layout.names) :], lines), [], []
    while chunk := list(islice(rows, CHUNK_ROWS)):
        chunks.append(_parse(chunk, layout, file))
        numbers += [number for number, _ in chunk]
        if len(numbers) > MAX_ITEMS or len(numbers) * layout.width > MAX_BYTES:
            raise DigitlabError(f"{file.path} is past the limit of {MAX_ITEMS:,} rows or 4 GiB.")
    if not chunks:
        raise DigitlabError(f"{file.path} has a header and no rows.")
    blocks = [np.concatenate(parts) for parts in zip(*chunks, strict=True)]
    return Table(file.path, blocks, layout.names, numbers)


def read_json_lines(file: File) -> Table:
    """A record on each line, as Hugging Face keeps labels."""
    try:
        records = [json.loads(text) for _, text in _lines(file)]
        cells = [[str(record.get(name, "")) for name in records[0]] for record in records]
        return Table(file.path, [np.array(cells, object)], list(records[0]))
    except ValueError, AttributeError, IndexError, TypeError:
        raise DigitlabError(f"{file.path} does not hold a JSON record on each line.") from None


def _lines(file: File) -> Iterator[Line]:
    """Those that are not empty, without the empty cells that a spreadsheet appends."""
    with file.open() as stream:
        text = io.TextIOWrapper(stream, "utf-8-sig")
        try:
            for number, line in enumerate(iter(lambda: text.readline(MAX_LINE), ""), start=1):
                if len(line) == MAX_LINE:
                    raise DigitlabError(
                        f"{file.path}, line {number}: over {MAX_LINE:,} characters."
                    )
                if line.strip(SEPARATORS + ' "\n'):
                    yield number, line.rstrip(SEPARATORS + " \n")
        except UnicodeDecodeError:
            raise DigitlabError(f'{file.path} is not UTF-8 text. Save it as "CSV UTF-8".') from None


def _cells(text: str, separator: str | None) -> list[str]:
    reader = csv.reader(
        [text if separator else text.strip()], delimiter=separator or " ", skipinitialspace=True
    )
    return [cell.strip() for cell in next(reader)]


def _usual(counts: list[int]) -> int:
    """The most common count. A tie goes to the later line, since titles come first."""
    return mode(reversed(counts))


def _layout(head: list[str]) -> Layout:
    marks = [*SEPARATORS, None]
    widths = [_usual([len(_cells(text, mark)) for text in head]) for mark in marks]
    wide, parted = (
        [n for n, width in enumerate(widths) if width >= least] for least in (NARROW, 2)
    )
    separator = marks[(*wide, *parted, 0)[0]]
    rows = [_cells(text, separator) for text in head]
    width = _usual([len(row) for row in rows])

    titles = next(n for n, row in enumerate(rows) if len(row) == width or not _is_title(row, width))
    names = rows[titles][:width] if _is_header(rows[titles], rows[-1]) else []
    names += [""] * (width - len(names) if names else 0)
    full = [row for row in rows[titles + bool(names) :] if len(row) == width]
    numeric = [
        n for n in range(width) if 2 * sum(map(_is_number, (r[n] for r in full))) > len(full)
    ]
    # One more at each end, for a row number before a label, and labels that only start as numbers.
    inner = range(numeric[2], numeric[-2]) if len(numeric) >= NARROW else range(0)
    return Layout(separator, titles, names, width, inner)


def _is_number(cell: str) -> bool:
    return bool(NUMBER.fullmatch(cell))


def _is_title(row: list[str], width: int) -> bool:
    """Whether a line is far shorter than a row, and has words where a row would have pixels."""
    filled = [cell for cell in row if cell]
    return len(filled) <= width / 2 and sum(map(_is_number, filled)) <= len(filled) / 2


def _is_header(row: list[str], later: list[str]) -> bool:
    if len(later) < NARROW:  # text may be its data, so a known name or a word above a number tells
        known = any(LABEL.fullmatch(cell) or ROW_NAME.fullmatch(cell) for cell in row)
        return known or any(_is_number(b) > _is_number(a) for a, b in zip(row, later, strict=False))
    numbers = [cell for cell in row[1:-1] if _is_number(cell)]
    counting = ([str(start + n) for n in range(len(numbers))] for start in (0, 1, 2))
    return 2 * len(numbers) < len(row) - 2 or (len(row) >= NARROW and numbers in counting)


def _parse(chunk: list[Line], layout: Layout, file: File) -> list[NDArray[Any]]:
    """The columns before the numeric ones, those, and the ones after."""
    start, stop, texts = layout.numeric.start, layout.numeric.stop, [text for _, text in chunk]
    for kind in (np.uint8, np.float32) if layout.numeric else ():
        dtype = [("before", object, (start,)), ("numbers", kind, (stop - start,))]
        dtype += [("after", object, (layout.width - stop,))]
        try:
            rows = np.loadtxt(texts, dtype, None, layout.separator, quotechar='"')
            rows = rows.reshape(len(chunk))  # fails if an open quote swallowed some lines
        except ValueError:
            continue
        numbers = rows["numbers"] if kind is np.uint8 else narrowed(rows["numbers"])
        return [rows["before"].copy(), numbers.copy(), rows["after"].copy()]

    # A narrow table, decimal commas, or a bad row that must be named.
    cells = [_cells(text, layout.separator) for text in texts]
    for (number, _), row in zip(chunk, cells, strict=True):
        if len(row) > layout.width or (len(row) < layout.width and layout.numeric):
            raise DigitlabError(
                f"{file.path}, line {number}: {len(row)} cells, where a row has {layout.width}. "
                "Is a label or a pixel missing, or one too many?"
            )
        row += [""] * (layout.width - len(row))
    block = np.array(cells, object)
    table = Table(file.path, [block], lines=[number for number, _ in chunk])
    numbers = table.numbers(start, stop) if layout.numeric else as_numbers(block[:, :0])
    return [block[:, :start], numbers, block[:, stop:]]
