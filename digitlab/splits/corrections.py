"""A person's decisions about single images, from `data/corrections.csv`."""

import csv
import io
import re
import unicodedata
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
        reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
        rows = ([cell.strip() for cell in row] for row in reader)
        header = next((row for row in rows if {"id", "action"} <= {c.lower() for c in row}), None)
        if header:
            names = [name.lower() for name in header]
            extra = [n for n, name in enumerate(names) if name and name not in COLUMNS]
            places = [names.index(name) if name in names else None for name in COLUMNS] + extra
            numbered = ((reader.line_num, row) for row in rows if any(row) and row != header)
            cells = {
                line: [row[n] if n is not None and n < len(row) else "" for n in places]
                for line, row in numbered
            }
            return Sheet(COLUMNS + [header[n] for n in extra], cells)
    raise DigitlabError(f"{path} lacks its header line: {','.join(COLUMNS)}")


def match(sheet: Sheet, dataset: Dataset) -> Corrections:
    """Copies of an image share its id, and so its correction."""
    ids = spell(dataset.ids) if sheet.rows else np.full(len(dataset.ids), "")
    present, which = np.unique(ids, return_inverse=True)
    positions = {image: number for number, image in enumerate(present.tolist())}
    actions, labels = np.full(len(present), -1), np.full(len(present), -1)
    lines: dict[int, int] = {}
    absent = 0
    for line, (image, action, label, *_) in sheet.rows.items():
        place, action = f"{CORRECTIONS}, line {line}", action.lower()
        if not re.fullmatch(f"[a-z]{{{ID_LETTERS}}}", image.lower()):
            raise DigitlabError(f"{place}: {image!r} is no image's id, as in data/suspects.csv.")
        if action not in ACTIONS:
            raise DigitlabError(f"{place}: the action is {action!r}, not relabel, drop or keep.")
        if (number := positions.get(image.lower())) is None:
            absent += 1
            continue
        new = _class_number(label, dataset.classes, place) if action == "relabel" else -1
        first = lines.setdefault(number, line)
        if first != line and (actions[number], labels[number]) != (ACTIONS.index(action), new):
            raise DigitlabError(f"{place} and line {first} say different things about {image}.")
        actions[number], labels[number] = ACTIONS.index(action), new

    counts = [np.sum(actions == number) for number in range(len(ACTIONS))]
    notes = (
        ["Corrections: {:,} relabelled, {:,} dropped and {:,} kept.".format(*counts)]
        if lines
        else []
    )
    notes += [f"Corrections for images that this source lacks: {absent:,}."] if absent else []
    return Corrections(
        labels=np.where(labels[which] >= 0, labels[which], dataset.labels),
        dropped=actions[which] == ACTIONS.index("drop"),
        reviewed=actions[which] >= 0,
        notes=notes,
    )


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
