"""Working out a CSV file's separator, titles, header and columns from its first lines."""

import math
import re
from itertools import islice
from pathlib import Path
from statistics import mode

from digitlab.sources.table import NUMBER, SEPARATORS, Table, read_lines, split_cells
from digitlab.support.errors import DigitlabError

LABEL = re.compile(r"labels?|class|digit|target|category|y", re.I)
ROW_NAME = re.compile(r"|(image)?[ _]?id|index|unnamed.*|file(name)?|path", re.I)
FEWEST_CELLS = 5  # a label and 2 x 2 pixels


def inspect(path: Path, name: str) -> Table | str:
    """The file's layout, or the reason why it is no table of labelled images."""
    head = [text for _, text in islice(read_lines(path, name), 30)]
    if not head:
        return "it is empty"
    # Commas come last, since they may be decimal commas between other separators.
    counts = {mark: _usual([text.count(mark) for text in head]) for mark in SEPARATORS}
    separator = next((mark for mark in SEPARATORS if counts[mark] + 2 >= FEWEST_CELLS), ",")
    rows = [split_cells(text, separator) for text in head]
    width = _usual([len(row) for row in rows])
    if width + 1 < FEWEST_CELLS:
        return "it has no rows of pixels"
    titles = next(n for n, row in enumerate(rows) if len(row) == width or not _is_title(row, width))
    for title in head[:titles]:
        print(f"Leaving out the title of {name}: {title[:60]!r}.")

    header = _is_header(rows[titles])
    names = rows[titles] if header else ["pixel"] * width
    label = _label_column(names, name)
    if label is None:
        return "it has pixels and no labels"
    extras = [n for n, column in enumerate(names) if n == label or ROW_NAME.fullmatch(column)]
    pixels = _pixel_columns([n for n in range(len(names)) if n not in extras], name)
    numbers = [[*map(int, re.findall(r"\d{1,9}", names[n]))] for n in pixels]
    order = sorted(range(len(pixels)), key=numbers.__getitem__)
    skip = titles + header
    return Table(path, name, separator, skip, len(names), extras.index(label), pixels, order)


def _usual(counts: list[int]) -> int:
    """The most common count. A tie goes to the later line, since titles come first."""
    return mode(reversed(counts))


def _is_square(count: int) -> bool:
    return math.isqrt(count) ** 2 == count


def _label_column(names: list[str], file: str) -> int | None:
    named = [n for n, name in enumerate(names) if LABEL.fullmatch(name)]
    if len(named) > 1:
        raise DigitlabError(f"{file} has {len(named)} columns that look like labels. Keep one.")
    if named:
        return named[0]
    rest = [n for n, name in enumerate(names) if not ROW_NAME.fullmatch(name)]
    if _is_square(len(rest)):
        return None
    # It is the first column, unless only the last one is named unlike the pixels.
    kinds = [re.sub(r"\d+", "", names[n]) for n in rest]
    return rest[-1] if kinds[0] == kinds[1] != kinds[-1] else rest[0]


def _pixel_columns(columns: list[int], file: str) -> range:
    if not columns or not _is_square(len(columns)):
        raise DigitlabError(
            f"{file} has {len(columns)} columns besides the label, which is not a square image. "
            "A 28 x 28 image takes 784."
        )
    pixels = range(columns[0], columns[-1] + 1)
    if len(pixels) != len(columns):
        raise DigitlabError(f"{file} has another column among its pixels. Move it to the front.")
    return pixels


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
