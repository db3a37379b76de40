"""What the commands share in showing their results."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from tabulate import tabulate

from digitlab.support.errors import DigitlabError
from digitlab.support.files import staged


def table(header: Sequence[str], rows: Sequence[Sequence[object]], markdown: bool = False) -> str:
    cells = [[plain(cell, markdown) for cell in row] for row in rows]
    return tabulate(cells, header, "github" if markdown else "plain", disable_numparse=True)


def plain(value: object, markdown: bool = False) -> str:
    """A value as text that neither a terminal nor Markdown will act on."""
    text = str(value).lower() if isinstance(value, bool) else str(value)
    text = "".join(letter if letter.isprintable() else repr(letter)[1:-1] for letter in text)
    return re.sub(r"[\\`*\[\]<>|&~@#$]|\b_|_\b", r"\\\g<0>", text) if markdown else text


@contextmanager
def saving(path: Path, suffix: str) -> Iterator[Path]:
    """Lend a stand-in for a file that the user asked for."""
    if path.suffix.lower() != suffix or path.is_dir():
        raise DigitlabError(f"cannot write {path}: give a file name that ends in {suffix}.")
    with staged(path.parent) as draft:
        yield draft / path.name
