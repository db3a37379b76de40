"""Real pictures with their answers, from the folder that DIGITLAB_TEST_DATA names.

Each set is sorted by name and dealt into two halves. The reader was tuned on the first half, so
only the second is reported.
"""

import csv
import re
from pathlib import Path

TUNED, HELD_OUT = slice(0, None, 2), slice(1, None, 2)


def real_sets(folder: Path) -> dict[str, list[tuple[Path, str]]]:
    sets = {}
    for name, line_break in ("numbers", "\\n"), ("real", "/"):
        for row in csv.DictReader((folder / name / "answers.csv").read_text("utf-8").splitlines()):
            kind = row["file"].split("/")[0]
            kind = "empty cells" if kind == "cells" and not row["text"] else kind
            text = row["text"].replace(line_break, "\n")
            sets.setdefault(kind, []).append((folder / name / row["file"], text))
    sets["handwriting"] = [(p, p.name[0]) for p in (folder / "handwriting").rglob("*.png")]
    sets["cheque digits"] = [
        (p, p.parent.name) for p in (folder / "real/cheque-digits").glob("*/*")
    ]
    return {kind: sorted(examples) for kind, examples in sets.items()}


def is_right(kind: str, answer: str, text: str) -> bool:
    """Whole answers count, with their signs. Only the cheques' labels lack their separators."""
    if kind == "cheques":
        return re.sub(r"\D", "", answer) == text
    return answer.replace("\n\n", "\n") == text
