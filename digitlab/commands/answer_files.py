"""The files in which `digitlab predict` saves its answers. Each is written as they come."""

import csv
import hashlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import quote

from PIL import Image

from digitlab.commands.output import plain
from digitlab.predict import Prediction
from digitlab.storage.spreadsheet import answer_as_text, as_text

ANSWER_COLUMNS = ["path", "predicted", "sure", "problem"]
NUMBER_COLUMNS = ["path", "page", "line", "predicted", "confidence", "sure", "box"]
Rows = list[list[object]]


@contextmanager
def growing_table(path: Path | None, header: list[str]) -> Iterator[Callable[[Rows], None]]:
    """Lend a function that adds rows to a CSV file, or does nothing if none was asked for."""
    if path is None:
        yield lambda rows: None
        return
    path.parent.mkdir(parents=True, exist_ok=True)
    # Each line goes straight to the disk, so that a stopped command keeps what it has read.
    with path.open("w", buffering=1, encoding="utf-8", errors="replace", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(header)
        yield writer.writerows


def holds_answers(path: Path) -> bool:
    """Return whether a file is one that an earlier `predict` wrote."""
    if path.suffix.lower() != ".csv" or not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(14) in (b"path,predicted", b"path,page,line")


def answer_rows(file: Path, answer: Prediction, problem: str) -> Rows:
    path, problem = as_text([str(file), problem])
    return [[path, answer_as_text(answer.predicted), plain(answer.sure), problem]]


def number_rows(file: Path, answer: Prediction) -> Rows:
    [path] = as_text([str(file)])
    return [
        [
            path,
            number.page,
            number.line,
            answer_as_text(number.predicted),
            round(number.confidence, 6),
            plain(number.sure),
            str(list(number.box)),
        ]
        for number in answer.numbers
    ]


def save_crops(folder: Path, file: Path, answer: Prediction) -> int:
    """Save each character that stands alone, as the model got it, and return their count."""
    alone = [character for character in answer.characters if character.stands_alone]
    for character in alone:
        # A class's name must not lead out of the folder, or hide one.
        name = "".join(c if c.isalnum() else quote(c, "") for c in character.predicted)
        own = folder / name.replace(".", "%2E")
        own.mkdir(parents=True, exist_ok=True)
        digest = hashlib.sha256(character.image.tobytes()).hexdigest()[:10]
        crop = own / f"{file.stem[:80]}-{digest}.png"
        if not crop.exists():
            Image.fromarray(character.image).save(crop)
    return len(alone)
