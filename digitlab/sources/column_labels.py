"""Where the labels are in a table that also holds the images: a column, or one-hot columns."""

import math
import re
from dataclasses import dataclass
from statistics import mode
from typing import Any

import numpy as np
from numpy.typing import NDArray

from digitlab.sources.classes import MAX_CLASSES
from digitlab.sources.parts import split_column
from digitlab.sources.read_text import LABEL, NARROW, ROW_NAME
from digitlab.sources.source import About, setting
from digitlab.sources.table import Table, as_numbers
from digitlab.support.errors import DigitlabError, listed

SMALLEST_SIDE = 5  # fewer numbers are more likely measurements than pixels
SAMPLE = 2000  # rows on which a column is judged
# By the Kolmogorov-Smirnov distance, a pixel's values are like its neighbour's, and a label's not.
ALIKE, UNLIKE = 0.3, 0.5


@dataclass(frozen=True)
class Reading:
    label: list[int]  # none, one, or several one-hot columns
    pixels: list[int]
    words: str = ""

    def labels(self, table: Table) -> NDArray[Any] | None:
        if len(self.label) < 2:
            return table.labels(self.label[0]) if self.label else None
        ones = table.numbers(self.label[0], self.label[-1] + 1)
        if not is_one_hot(ones):
            raise DigitlabError(f"{table.path}: not every row has just one 1 in {self.words}.")
        return np.asarray(ones.argmax(axis=1).astype(str))


def is_one_hot(matrix: NDArray[Any]) -> bool:
    return bool(((matrix != 0).sum(axis=1) == 1).all() and (matrix.sum(axis=1) == 1).all())


def shape_of(pixels: int, about: About) -> tuple[int, int] | None:
    height, width = about.shape or [max(SMALLEST_SIDE, math.isqrt(pixels))] * 2
    return (height, width) if pixels and height * width == pixels else None


def data_columns(table: Table, about: About) -> list[int]:
    """All but those that only name or number the rows."""
    names = table.names or ["pixel"] * table.width
    columns = [
        n for n, name in enumerate(names) if name == about.label or not ROW_NAME.fullmatch(name)
    ]
    columns = (
        [n for n in columns if n != split]
        if (split := split_column(table)) is not None
        else columns
    )
    if len(columns) < 2 or LABEL.fullmatch(names[columns[0]]):
        return columns
    # In a short table, labels may count upwards too.
    spare = len(table) > MAX_CLASSES or len(columns) < NARROW or shape_of(len(columns) - 2, about)
    counts = spare and np.all(np.diff(as_numbers(table.column(columns[0]))) == 1)
    return columns[1:] if counts else columns


def named_label(table: Table, columns: list[int], about: About) -> int:
    """The label among some columns that are not pixels."""
    names = {n: table.names[n] if table.names else str(n + 1) for n in columns}
    chosen = [n for n in columns if names[n] == about.label]
    chosen = chosen or {"first": columns[:1], "last": columns[-1:]}.get(about.label or "", [])
    chosen = chosen or [n for n in columns if LABEL.fullmatch(names[n])] or columns
    if len(chosen) != 1:
        raise DigitlabError(
            f"in {table.path}, any of these columns could be the label: "
            f"{listed([names[n] for n in chosen]) or 'none'}."
            + setting(*(f'label: "{names[n]}"' for n in chosen[:3]))
        )
    return chosen[0]


def labels_among(table: Table, columns: list[int], about: About) -> NDArray[Any]:
    """From some columns that are not pixels. One-hot columns are named by their headers, if any."""
    if len(columns) > 1 and not about.label:
        ones = np.column_stack([as_numbers(table.column(n)) for n in columns])
        if is_one_hot(ones):
            names = [table.names[n] for n in columns] if table.names else range(len(columns))
            return np.asarray(np.array(names, str)[ones.argmax(axis=1)])
    return table.labels(named_label(table, columns, about))


def find_reading(table: Table, about: About) -> Reading:
    columns = data_columns(table, about)
    readings = {
        "first": Reading(columns[:1], columns[1:], "the first column"),
        "last": Reading(columns[-1:], columns[:-1], "the last column"),
    }
    readings = {key: each for key, each in readings.items() if shape_of(len(each.pixels), about)}
    readings |= _one_hot_readings(table, columns, about)
    if about.label in readings:
        return readings[about.label]

    if others := _unlike_pixels(table, columns):
        pixels = [n for n in columns if n not in others]
        if not any(each.label == others for key, each in readings.items() if "one-hot" in key):
            label = named_label(table, others, about)
            name = repr(table.names[label]) if table.names else label + 1
            return Reading([label], pixels, f"the column {name}")
    if len(readings) > 1:
        readings = _plausible(table, readings)
    if len(readings) > 1:
        raise DigitlabError(
            f"in {table.path}, the labels could be in "
            f"{' or in '.join(each.words for each in readings.values())}."
            + setting(*(f"label: {key}" for key in readings))
        )
    return next(iter(readings.values()), Reading([], columns))


def images_of(table: Table, pixels: list[int], about: About) -> NDArray[Any]:
    if not (shape := shape_of(len(pixels), about)):
        raise DigitlabError(
            f"{table.path} has {len(pixels):,} columns of numbers, which make no "
            f"{'image of that shape' if about.shape else 'square image'}, with a label or without. "
            "A grey image of 28 x 28 takes 784, and colour needs an array with an axis for it."
            + ("" if about.shape else setting("shape: [HEIGHT, WIDTH]"))
        )
    if pixels[-1] - pixels[0] >= len(pixels):
        raise DigitlabError(f"{table.path} has another column among its pixels. Move it to an end.")
    values = table.numbers(pixels[0], pixels[-1] + 1)
    if table.names:  # a spreadsheet may have sorted the columns
        numbers = [[*map(int, re.findall(r"\d{1,9}", table.names[n]))] for n in pixels]
        if numbers != sorted(numbers):
            values = values[:, sorted(range(len(pixels)), key=numbers.__getitem__)]
    return values.reshape(len(values), *shape)


def _unlike_pixels(table: Table, columns: list[int]) -> list[int]:
    """The columns that hold text, or are named in another way than most."""
    kinds = [re.sub(r"\d+", "", table.names[n]) if table.names else "" for n in columns]
    usual = mode(kinds)
    odd = {n for n, kind in zip(columns, kinds, strict=True) if kind != usual}
    odd = odd if 2 * len(odd) < len(columns) else set()
    texts = (n for n in columns if table.column(n).dtype == object)
    return sorted(odd | {n for n in texts if np.isnan(as_numbers(table.column(n))).mean() > 0.1})


def _one_hot_readings(table: Table, columns: list[int], about: About) -> dict[str, Reading]:
    readings = {}
    rows = slice(None, None, max(1, len(table) // SAMPLE))
    for end, ordered in ("first", columns), ("last", columns[::-1]):
        ones = np.zeros(len(table))[rows]
        for count, number in enumerate(ordered[:MAX_CLASSES], start=1):
            column = as_numbers(table.column(number)[rows])
            if not np.isin(column, (0, 1)).all() or (ones := ones + column).max() > 1:
                break
            if count > 1 and ones.min() == 1 and shape_of(len(columns) - count, about):
                label, words = sorted(ordered[:count]), f"the {end} {count} columns, one-hot"
                readings[f"one-hot {end}"] = Reading(label, sorted(ordered[count:]), words)
                break
    return readings


def _plausible(table: Table, readings: dict[str, Reading]) -> dict[str, Reading]:
    """Rule out an end that cannot be the label, or whose rival cannot be a pixel."""
    if one_hot := {key: each for key, each in readings.items() if len(each.label) > 1}:
        return one_hot
    ends = {key: as_numbers(table.column(each.label[0])) for key, each in readings.items()}
    possible = [
        key
        for key, values in ends.items()
        if 2 <= len(np.unique(values)) <= MAX_CLASSES and not np.any(values % 1 > 0)
    ]
    if len(possible) == 2:
        inner = readings["first"].pixels[:-1]
        rows = slice(None, None, max(1, len(table) // SAMPLE))
        pixels = table.numbers(inner[0], inner[-1] + 1)[rows]
        levels, neighbours = np.unique(pixels), {"first": pixels[:, 0], "last": pixels[:, -1]}
        apart = {key: _distance(ends[key][rows], neighbours[key]) for key in ends}
        foreign = [key for key in ends if np.isin(ends[key], levels, invert=True).mean() > ALIKE]
        far = UNLIKE + len(pixels) ** -0.5  # few rows differ more by chance
        unlike = [key for key in ends if apart[key] > far and min(apart.values()) < ALIKE]
        possible = foreign or unlike or possible
    return {key: readings[key] for key in possible or readings}


def _distance(a: NDArray[Any], b: NDArray[Any]) -> float:
    both = np.concatenate([a, b])
    below = (np.searchsorted(np.sort(values), both, "right") / len(values) for values in (a, b))
    return float(np.abs(np.subtract(*below)).max())
