"""Reading a table of text, as programs and spreadsheets save them.

NumPy parses the pixels. pandas takes about twice as long for MNIST, its import included.
"""

import csv
import io
import json
import re
from collections.abc import Iterator
from itertools import batched, chain, islice
from statistics import mode
from typing import Any

import numpy as np
from numpy.typing import NDArray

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
from digitlab.support.errors import DigitlabError

SEPARATORS = ";\t|,"  # Commas come last, since they may be decimal commas between the others.
ROW_NAME = re.compile(r"|(image|img|file)?[ _]?(id|index|name|path)?|unnamed.*", re.I)
MAX_LINE, HEAD, CHUNK_ROWS = 2**21, 30, 2000

Line = tuple[int, str]  # its number in the file, and its text


def read_text(file: File) -> Table | None:
    lines = _lines(file)
    head = list(islice(lines, HEAD))
    if not head:
        return None
    separator = _separator(head)
    rows = [_cells(text, separator) for _, text in head]
    width = _usual_width(rows)
    start = next(n for n, row in enumerate(rows) if not _is_title(row, width))
    has_header = _is_header(rows[start], rows[-1])
    names = [str(number + 1) for number in range(width)]
    if has_header:
        names = (rows[start] + [""] * width)[:width]
        start += 1
    full = np.array([row for row in rows[start:] if len(row) == width], object).reshape(-1, width)
    is_numeric = 2 * np.isfinite(as_numbers(full)).sum(axis=0) > len(full)
    span = pixel_columns(names, is_numeric.tolist())

    # Either end of the pixels may turn out to be a label, so it is kept as text for now.
    inner, chunks, numbers = span[1:-1] or range(0), [], list[int]()
    for chunk in batched(chain(head[start:], lines), CHUNK_ROWS, strict=False):
        chunks.append(_parse(chunk, separator, width, inner, file))
        numbers += [number for number, _ in chunk]
        if len(numbers) > MAX_ITEMS or len(numbers) * width > MAX_BYTES:
            raise DigitlabError(f"{file.path} is past the limit of {MAX_ITEMS:,} rows or 4 GiB.")
    if not chunks:
        raise DigitlabError(f"{file.path} has a header and no rows.")
    outer = [n for n in range(width) if n not in inner]
    texts = dict(zip(outer, np.concatenate([each for each, _ in chunks]).T, strict=True))
    if not span:
        return table_of(file, {names[n]: texts[n] for n in texts}, None, [], lines=numbers)

    blocks = {inner.start: np.concatenate([each for _, each in chunks])}
    for end in span[0], span[-1]:
        values = as_numbers(texts[end])
        counts_rows = len(values) > 2 and np.all(np.diff(values) == 1)
        if np.isfinite(values).all() and not counts_rows:
            blocks[end] = narrowed(values)[:, None]
            del texts[end]
    pixels = np.hstack([blocks[column] for column in sorted(blocks)])
    if not has_header:
        names[0], names[-1] = "first", "last"
    pixel_names = [name for n, name in enumerate(names) if has_header and n not in texts]
    return table_of(file, {names[n]: texts[n] for n in texts}, pixels, pixel_names, lines=numbers)


def read_json_lines(file: File) -> Table:
    """Read a record from each line, as Hugging Face keeps labels."""
    try:
        records = [json.loads(text) for _, text in _lines(file)]
        columns = {name: [each.get(name) for each in records] for name in records[0]}
    except ValueError, AttributeError, IndexError, TypeError:
        raise DigitlabError(f"{file.path} does not hold a JSON record on each line.") from None
    texts = {name: ["" if v is None else str(v) for v in each] for name, each in columns.items()}
    return Table(file, {name: np.array(each, object) for name, each in texts.items()})


def _lines(file: File) -> Iterator[Line]:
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
            raise DigitlabError(f'{file.path} is not UTF-8 text. Save it as "CSV UTF-8".') from None


def _cells(text: str, separator: str | None) -> list[str]:
    """Split a line. No separator stands for runs of spaces."""
    line = text if separator else text.strip()
    [cells] = csv.reader([line], delimiter=separator or " ", skipinitialspace=True)
    return [cell.strip() for cell in cells]


def _usual_width(rows: list[list[str]]) -> int:
    """A tie goes to the later line, since titles come first."""
    return mode(len(row) for row in reversed(rows))


def _separator(head: list[Line]) -> str | None:
    """Return the first separator that makes rows of pixels, or else any rows of several cells."""
    separators = [*SEPARATORS, None]
    widths = {each: _usual_width([_cells(text, each) for _, text in head]) for each in separators}
    wide = [each for each in separators if widths[each] >= FEWEST_PIXELS]
    return (wide or [each for each in separators if widths[each] > 1] or [";"])[0]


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
    counting = [[str(start + n) for n in range(len(numbers))] for start in (0, 1, 2)]
    return 2 * len(numbers) < len(row) - 2 or (len(row) >= FEWEST_PIXELS and numbers in counting)


def _parse(
    chunk: tuple[Line, ...], separator: str | None, width: int, inner: range, file: File
) -> tuple[NDArray[Any], NDArray[Any]]:
    """Return the outer columns as text, and the inner ones as numbers."""
    for kind in (np.uint8, np.float32) if inner else ():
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
        row = _cells(text, separator)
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
