"""A person's decisions about single images, from `data/corrections.csv`."""

import csv
import io
import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from digitlab.support.dataset import ID_LETTERS, Dataset, spell
from digitlab.support.errors import DigitlabError, listed
from digitlab.support.spreadsheet import as_text

CORRECTIONS = Path("data/corrections.csv")
COLUMNS = ["id", "action", "label", "note"]
ACTIONS = ("relabel", "drop", "keep")
NO_ROW, RELABEL, DROP, KEEP = range(4)
UNCHANGED = -1
ID = re.compile(f"[a-z]{{{ID_LETTERS}}}")


@dataclass(frozen=True)
class Sheet:
    """The file's cells. Its own columns come first, then any that a user added."""

    header: list[str]
    rows: dict[int, list[str]]  # by line


@dataclass(frozen=True)
class Corrections:
    """Each array has an entry for each image of the data set."""

    labels: NDArray[np.int64]
    dropped: NDArray[np.bool_]
    reviewed: NDArray[np.bool_]
    notes: list[str]


def read_sheet(path: Path) -> Sheet:
    try:
        text = path.read_text("utf-8-sig")
    except UnicodeDecodeError:
        raise DigitlabError(f'{path} is not UTF-8 text. Save it as "CSV UTF-8".') from None
    if not text.strip():
        return Sheet(COLUMNS, {})
    for separator in ",;\t|":
        rows = _rows(text, separator, path)
        header = next(
            (row for _, row in rows if {"id", "action"} <= set(map(str.lower, row))), None
        )
        if header:
            names = [name.lower() for name in header]
            extra = [n for n, name in enumerate(names) if name and name not in COLUMNS]
            places = [names.index(name) if name in names else None for name in COLUMNS] + extra
            cells = {
                line: [row[n] if n is not None and n < len(row) else "" for n in places]
                for line, row in rows
                if any(row) and row != header
            }
            return Sheet(COLUMNS + [header[n] for n in extra], cells)
    raise DigitlabError(f"{path} lacks its header line: {','.join(COLUMNS)}")


def _rows(text: str, separator: str, path: Path) -> Iterator[tuple[int, list[str]]]:
    """Each row's first line, and its cells. A note in quotes may span lines, but hide no row."""
    lines = io.StringIO(text).readlines()
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    line = 1
    try:
        for row in reader:
            for hidden in lines[line : reader.line_num]:
                cells = [cell.strip('" \n').lower() for cell in hidden.split(separator)]
                if set(cells) & set(ACTIONS) and any(map(ID.fullmatch, cells)):
                    raise csv.Error
            yield line, [cell.strip() for cell in row]
            line = reader.line_num + 1
    except csv.Error:  # the reader raises this too, if a cell grows past its limit
        raise DigitlabError(
            f'{path}, line {line}: a quotation mark (") opens a cell that swallows the rows below. '
            "Close it, or remove it."
        ) from None


def match(sheet: Sheet, dataset: Dataset) -> Corrections:
    """Exact copies share an id, and so a row. A near-copy with no row follows one that has."""
    ids = spell(dataset.ids) if sheet.rows else np.full(len(dataset.ids), "")
    present, which = np.unique(ids, return_inverse=True)
    positions = {image: number for number, image in enumerate(present.tolist())}
    given = np.zeros((len(present), len(dataset.classes)), bool)  # each id's labels in the source
    given[which, dataset.labels] = True

    actions, labels = np.full(len(present), NO_ROW), np.full(len(present), UNCHANGED)
    lines: dict[int, int] = {}
    absent = 0
    for line, (image, action, label, *_) in sheet.rows.items():
        place, image, action = f"{CORRECTIONS}, line {line}", image.lower(), action.lower()
        if not ID.fullmatch(image):
            raise DigitlabError(f"{place}: {image!r} is no image's id, as in data/suspects.csv.")
        if action not in ACTIONS:
            raise DigitlabError(f"{place}: the action is {action!r}, not relabel, drop or keep.")
        if image not in positions:
            absent += 1
            continue
        number = positions[image]
        decision = _decision(action, label, given[number], dataset.classes, place)
        first = lines.setdefault(number, line)
        if first != line and (actions[number], labels[number]) != decision:
            raise DigitlabError(f"{place} and line {first} say different things about {image}.")
        actions[number], labels[number] = decision

    notes = []
    if lines:
        counts = [np.sum(actions == action) for action in (RELABEL, DROP, KEEP)]
        notes.append("Corrections: {:,} relabelled, {:,} dropped and {:,} kept.".format(*counts))
    if absent:
        notes.append(f"Corrections for images that this source lacks: {absent:,}.")

    has_row = actions[which] != NO_ROW
    leaders = which.copy()
    leaders[dataset.originals[has_row]] = which[has_row]
    which = np.where(has_row, which, leaders[dataset.originals])
    return Corrections(
        labels=np.where(labels[which] == UNCHANGED, dataset.labels, labels[which]),
        dropped=actions[which] == DROP,
        reviewed=actions[which] != NO_ROW,
        notes=notes,
    )


def _decision(
    action: str, label: str, given: NDArray[np.bool_], classes: list[str], place: str
) -> tuple[int, int]:
    """What a row really does, and any new label. `given` marks the image's labels in the source."""
    if action == "drop":
        return DROP, UNCHANGED
    if action == "keep" and not label:
        return KEEP, UNCHANGED
    number, old = _class_number(label, classes, place), np.flatnonzero(given).tolist()
    if action == "relabel" and old != [number]:
        return RELABEL, number
    if number not in old:
        raise DigitlabError(
            f"{place}: keep leaves the label {classes[old[0]]!r}, but the row says {label!r}. "
            "Write relabel, or empty that cell."
        )
    return KEEP, UNCHANGED


def _class_number(label: str, classes: list[str], place: str) -> int:
    """By its exact name if there is one, and otherwise as a spreadsheet may have changed it."""

    def loosely(name: str) -> object:
        number = re.fullmatch(r"(-?)0*(\d+)([.,]0+)?", name := name.lstrip("'").strip())
        return number[1] + number[2] if number else name.casefold()

    label, escaped = unicodedata.normalize("NFC", label), as_text(classes).tolist()
    found = [n for n, name in enumerate(classes) if label in (name, escaped[n])]
    found = found or [n for n, name in enumerate(escaped) if loosely(name) == loosely(label)]
    if len(found) != 1:
        raise DigitlabError(f"{place}: {label!r} is not one of the classes {listed(classes, 12)}.")
    return found[0]
