"""Reading a table of text, as programs and spreadsheets save them.

NumPy parses the pixels. pandas takes about twice as long for MNIST, its import included.
"""

import io
import json
import re
from collections.abc import Iterator
from itertools import batched, chain, islice
from statistics import mode
from typing import Any

import numpy as np
from numpy.typing import NDArray

from digitlab.errors import DigitlabError
from digitlab.sources.files import MAX_BYTES, MAX_ITEMS, File
from digitlab.sources.table import (
    FEWEST_PIXELS,
    LABEL,
    NUMBER,
    Table,
    as_numbers,
    narrowed,
    pixel_columns,
    table_of,
)
from digitlab.storage.spreadsheet import NOT_UTF8, SEPARATORS, split_line

ROW_NAME = re.compile(r"|(image|img|file)?[ _]?(id|index|name|path)?|unnamed.*", re.I)
MAX_LINE = 2**21  # characters
HEAD = 30  # So many lines tell the separator, the header and the columns.
ROWS_AT_ONCE = 2000

NumberedLine = tuple[int, str]  # its number in the file, and its text


def read_text(file: File) -> Table | None:
    lines = _lines(file)
    head = list(islice(lines, HEAD))
    if not head:
        return None
    separator = _separator(head)
    rows = [split_line(text, separator) for _, text in head]
    width = _usual_width(rows)
    start = next(number for number, row in enumerate(rows) if not _is_title(row, width))

    has_header = _is_header(rows[start], rows[-1])
    names = [str(number + 1) for number in range(width)]
    if has_header:
        names = (rows[start] + [""] * width)[:width]
        start += 1
    full = np.array([row for row in rows[start:] if len(row) == width], object).reshape(-1, width)
    is_numeric = np.isfinite(as_numbers(full)).sum(axis=0) > len(full) / 2
    span = pixel_columns(names, is_numeric.tolist())

    # Either end of the pixels may turn out to be a label, so it is kept as text for now.
    inner = span[1:-1] if span else range(0)
    texts, pixels, numbers = _parse_all(chain(head[start:], lines), separator, width, inner, file)
    if not span:
        return table_of(file, {names[n]: texts[n] for n in texts}, None, [], lines=numbers)

    blocks = {inner.start: pixels}
    for end in span[0], span[-1]:
        values = as_numbers(texts[end])
        counts_rows = len(values) > 2 and np.all(np.diff(values) == 1)
        if np.isfinite(values).all() and not counts_rows:
            blocks[end] = narrowed(values)[:, None]
            del texts[end]
    pixels = np.hstack([blocks[column] for column in sorted(blocks)])
    if has_header:
        pixel_names = [name for column, name in enumerate(names) if column not in texts]
    else:
        pixel_names = []
        names[0], names[-1] = "first", "last"
    return table_of(file, {names[n]: texts[n] for n in texts}, pixels, pixel_names, lines=numbers)


def _parse_all(
    lines: Iterator[NumberedLine], separator: str | None, width: int, inner: range, file: File
) -> tuple[dict[int, NDArray[Any]], NDArray[Any], list[int]]:
    """Return the outer columns by their position, the inner ones, and each row's line number."""
    chunks, numbers = [], []
    for chunk in batched(lines, ROWS_AT_ONCE, strict=False):
        chunks.append(_parse(chunk, separator, width, inner, file))
        numbers += [number for number, _ in chunk]
        if len(numbers) > MAX_ITEMS or len(numbers) * width > MAX_BYTES:
            raise DigitlabError(f"{file.path} is past the limit of {MAX_ITEMS:,} rows or 4 GiB.")
    if not chunks:
        raise DigitlabError(f"{file.path} has a header and no rows.")
    texts, pixels = zip(*chunks, strict=True)
    outer = [column for column in range(width) if column not in inner]
    return dict(zip(outer, np.concatenate(texts).T, strict=True)), np.concatenate(pixels), numbers


def read_json_lines(file: File) -> Table:
    """Read a record from each line, as Hugging Face keeps labels."""
    try:
        records = [json.loads(text) for _, text in _lines(file)]
        columns = {name: [each.get(name) for each in records] for name in records[0]}
    except ValueError, AttributeError, IndexError, TypeError:
        raise DigitlabError(f"{file.path} does not hold a JSON record on each line.") from None
    texts = {name: ["" if v is None else str(v) for v in each] for name, each in columns.items()}
    return Table(file, {name: np.array(each, object) for name, each in texts.items()})


def _lines(file: File) -> Iterator[NumberedLine]:
    """Yield the lines that are not empty, without the empty cells that a spreadsheet appends."""
    with file.open() as stream:
        text = io.TextIOWrapper(stream, "utf-8-sig")
        try:
            for number, line in enumerate(iter(lambda: text.readline(MAX_LINE), ""), start=1):
                if len(line) == MAX_LINE:
                    raise DigitlabError(f"{file.path}, line {number}: it is too long.")
                if line.strip(SEPARATORS + ' "\n'):
                    yield number, line.rstrip(SEPARATORS + " \n")
        except UnicodeDecodeError:
            raise DigitlabError(f"{file.path} {NOT_UTF8}") from None


def _usual_width(rows: list[list[str]]) -> int:
    """A tie goes to the later line, since titles come first."""
    return mode(len(row) for row in reversed(rows))


def _separator(head: list[NumberedLine]) -> str | None:
    """Return the first separator that makes rows of pixels, or else any rows of several cells."""
    separators = [*SEPARATORS, None]
    widths = {
        each: _usual_width([split_line(text, each) for _, text in head]) for each in separators
    }
    for fewest in FEWEST_PIXELS, 2:
        for separator in separators:
            if widths[separator] >= fewest:
                return separator
    return ";"


def _is_title(row: list[str], width: int) -> bool:
    """A title is far shorter than a row, and has words where a row would have pixels."""
    numbers = [cell for cell in row if NUMBER.fullmatch(cell)]
    return 2 * len(row) <= width and 2 * len(numbers) <= len(row)


def _is_header(row: list[str], later: list[str]) -> bool:
    if len(later) < FEWEST_PIXELS:
        # The data may be text, so it takes a known name, or a word above a number.
        above_numbers = [a for a, b in zip(row, later, strict=False) if NUMBER.fullmatch(b)]
        is_known = any(LABEL.fullmatch(cell) or ROW_NAME.fullmatch(cell) for cell in row)
        return is_known or not all(map(NUMBER.fullmatch, above_numbers))
    numbers = [cell for cell in row[1:-1] if NUMBER.fullmatch(cell)]
    is_mostly_words = 2 * len(numbers) < len(row) - 2
    countings = [[str(start + n) for n in range(len(numbers))] for start in (0, 1, 2)]
    counts_columns = len(row) >= FEWEST_PIXELS and numbers in countings
    return is_mostly_words or counts_columns


def _parse(
    chunk: tuple[NumberedLine, ...], separator: str | None, width: int, inner: range, file: File
) -> tuple[NDArray[Any], NDArray[Any]]:
    """Return the outer columns as text, and the inner ones as numbers."""
    kinds = [np.uint8, np.float32] if inner else []
    for kind in kinds:
        dtype = [("before", object, (inner.start,)), ("inner", kind, (len(inner),))]
        dtype += [("after", object, (width - inner.stop,))]
        try:
            rows = np.loadtxt([text for _, text in chunk], dtype, None, separator, quotechar='"')
            rows = rows.reshape(len(chunk))  # This fails if an open quote swallowed some lines.
        except ValueError:
            continue
        return np.hstack([rows["before"], rows["after"]]), narrowed(rows["inner"])

    # This is a table without pixels, or one with decimal commas, or a bad row must be named.
    cells = np.full((len(chunk), width), "", object)
    for position, (number, text) in enumerate(chunk):
        row = split_line(text, separator)
        if len(row) > width or len(row) < inner.stop + bool(inner):
            raise DigitlabError(
                f"{file.path}, line {number}: {len(row)} cells, where a row has {width}. "
                "Is a label or a pixel missing, or one too many?"
            )
        cells[position, : len(row)] = row
    numbers = as_numbers(cells[:, inner])
    if np.isnan(numbers).any():
        row, column = np.argwhere(np.isnan(numbers))[0] + [0, inner.start]
        raise DigitlabError(
            f"{file.path}, line {chunk[row][0]}, column {column + 1}: "
            f"the pixel {cells[row, column][:20]!r} is not a number."
        )
    return np.delete(cells, inner, axis=1), narrowed(numbers)
