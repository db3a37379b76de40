"""Which part of a source a file belongs to: train, validation or test."""

import fnmatch
import re
from collections.abc import Sequence
from functools import cache

import numpy as np
from numpy.typing import NDArray

from digitlab.records.dataset import TRAIN, UNUSED
from digitlab.records.splits import SPLITS
from digitlab.sources.layout import Layout
from digitlab.sources.table import Table

ENDING = "(ing)?(set|data|images|imgs|labels|x|y)?"
PART_WORDS = {
    "train": re.compile(f"[xy]?(train|trn|tra){ENDING}"),
    "validation": re.compile(f"[xy]?(val|valid|validation|dev){ENDING}"),
    "test": re.compile(f"[xy]?(test|tst|tes|t10k){ENDING}"),
}

Parts = NDArray[np.int8]  # TRAIN, VALIDATION, TEST or UNUSED for each image


def words_of(name: str) -> list[str]:
    return re.findall(r"t10k|[^\W\d_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower())


@cache
def part_named(name: str) -> str | None:
    """Return the one part that a word of this name stands for, if there is one."""
    words = words_of(name)
    parts = [part for part, word in PART_WORDS.items() if any(map(word.fullmatch, words))]
    return parts[0] if len(parts) == 1 else None


def part_in_path(path: str) -> str | None:
    """Go by a file's own name, or else by the nearest folder's."""
    for name in reversed(path.split("/")):
        if part_named(name):
            return part_named(name)
    return None


def parts_of(paths: Sequence[str], layout: Layout) -> Parts:
    """Apply the layout's patterns, of which the first to match a path decides.

    As in .gitignore, a pattern may match from any folder down, unless it starts with a slash.
    """
    parts = np.full(len(paths), UNUSED if layout.parts else TRAIN, np.int8)
    for part, patterns in reversed(layout.parts.items()):
        given = [patterns] if isinstance(patterns, str) else patterns
        rooted = [each if each.startswith("/") else f"*/{each}" for each in given]
        expression = re.compile("|".join(fnmatch.translate(f"{each}/*") for each in rooted))
        parts[[bool(expression.match(f"/{path}/")) for path in paths]] = SPLITS.index(part)
    return parts


def parts_of_rows(table: Table, layout: Layout) -> Parts:
    if layout.part_column not in table.columns:
        return parts_of([table.path], layout).repeat(len(table))
    cells, positions = np.unique(table.columns[layout.part_column].astype(str), return_inverse=True)
    names = [part_named(cell) for cell in cells]
    parts = [SPLITS.index(name) if name else UNUSED for name in names]
    return np.array(parts, np.int8)[positions]
