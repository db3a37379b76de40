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

from digitlab.errors import DigitlabError, listed
from digitlab.records.dataset import ID_LETTERS, Dataset, spell
from digitlab.storage.spreadsheet import NOT_UTF8, SEPARATORS, as_text, split_line

CORRECTIONS = Path("data/corrections.csv")
COLUMNS = ["id", "action", "label", "note"]
ACTIONS = ("relabel", "drop", "keep")
NO_ROW, RELABEL, DROP, KEEP = range(4)
UNCHANGED = -1
ID = re.compile(f"[a-z]{{{ID_LETTERS}}}")


@dataclass(frozen=True)
class CorrectionsFile:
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


def read_corrections(path: Path) -> CorrectionsFile:
    try:
        lines = io.StringIO(path.read_text("utf-8-sig")).readlines()
    except UnicodeDecodeError:
        raise DigitlabError(f"{path} {NOT_UTF8}") from None
    if not "".join(lines).strip():
        return CorrectionsFile(COLUMNS, {})

    header_line, separator, header = _find_header(lines, path)
    names = [name.lower() for name in header]
    extra = [number for number, name in enumerate(names) if name and name not in COLUMNS]
    rows = {}
    for line, cells in _rows(lines, separator, path):
        if line > header_line and any(cells) and cells != header:
            cells += [""] * (len(header) - len(cells))
            own = [cells[names.index(name)] if name in names else "" for name in COLUMNS]
            rows[line] = own + [cells[number] for number in extra]
    return CorrectionsFile(COLUMNS + [header[number] for number in extra], rows)


def _find_header(lines: list[str], path: Path) -> tuple[int, str, list[str]]:
    """Return the header's line number, its separator and its cells."""
    for number, line in enumerate(lines, start=1):
        for separator in SEPARATORS:
            cells = split_line(line, separator)
            if {"id", "action"} <= {cell.lower() for cell in cells}:
                return number, separator, cells
    raise DigitlabError(f"{path} lacks its header line: {','.join(COLUMNS)}")


def _rows(lines: list[str], separator: str, path: Path) -> Iterator[tuple[int, list[str]]]:
    """Yield each row's first line and its cells. A quoted note may span lines, but hide no row."""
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
    except csv.Error:  # The reader raises this too, if a cell grows past its limit.
        raise DigitlabError(
            f'{path}, line {line}: a quotation mark (") opens a cell that swallows the rows below. '
            "Close it, or remove it."
        ) from None


def match(file: CorrectionsFile, dataset: Dataset) -> Corrections:
    """Apply the rows. A duplicate with no row of its own follows one that has a row."""
    ids = spell(dataset.ids) if file.rows else np.full(len(dataset.ids), "")
    # Identical images have one id. `which` gives each image's position among the distinct ids.
    present, which = np.unique(ids, return_inverse=True)
    positions = {image: number for number, image in enumerate(present.tolist())}
    given = np.zeros((len(present), len(dataset.classes)), bool)  # This marks each id's labels.
    given[which, dataset.labels] = True

    actions, labels = np.full(len(present), NO_ROW), np.full(len(present), UNCHANGED)
    lines: dict[int, int] = {}
    absent = 0
    for line, (image, action, label, *_) in file.rows.items():
        place = f"{CORRECTIONS}, line {line}"
        image, action = image.lower(), action.lower()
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
    """Return what a row really does, and any new label. `given` marks the source's labels."""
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
    """Find a class by its exact name, or else as a spreadsheet may have changed that name."""
    label, escaped = unicodedata.normalize("NFC", label), as_text(classes).tolist()
    found = [n for n, name in enumerate(classes) if label in (name, escaped[n])]
    if not found:
        found = [n for n, name in enumerate(escaped) if _loosely(name) == _loosely(label)]
    if len(found) != 1:
        raise DigitlabError(f"{place}: {label!r} is not one of the classes {listed(classes, 12)}.")
    return found[0]


def _loosely(name: str) -> str:
    """Spell 07, 7.0 and '7 alike, and also A and a."""
    name = name.lstrip("'").strip()
    number = re.fullmatch(r"(-?)0*(\d+)([.,]0+)?", name)
    return number[1] + number[2] if number else name.casefold()
