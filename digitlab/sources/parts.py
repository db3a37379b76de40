"""Which part of a source a file belongs to: train, validation or test."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import PurePosixPath
from typing import Any

import numpy as np
from numpy.typing import NDArray

from digitlab.sources.archive import File
from digitlab.sources.source import About, setting
from digitlab.sources.table import Table
from digitlab.support.errors import DigitlabError, listed

SPLIT = re.compile(r"split|set|subset|part|usage", re.I)
ENDING = "(ing)?(set|data|images|imgs|labels|x|y)?"
ROLES = {
    "train": f"[xy]?(train|trn|tra){ENDING}",
    "validation": f"[xy]?(val|valid|validation|dev){ENDING}",
    "test": f"[xy]?(test|tst|tes|t10k){ENDING}",
}


@dataclass(frozen=True)
class Part:
    """Some of a source's images, in the source's order."""

    role: str | None  # a key of ROLES, unless nothing marks it
    name: str  # of the file or folder, for messages
    images: Any  # numbers of any range, as (count, height, width); or a list of picture `File`s
    labels: NDArray[Any]
    lines: Sequence[int] = ()  # each image's line, in a text file

    def place(self, image: int) -> str:
        return (
            f"{self.name}, line {self.lines[image]}"
            if self.lines
            else f"{self.name}, image {image}"
        )

    @property
    def pictures(self) -> list[File]:
        return self.images if isinstance(self.images, list) else []


def words_of(name: str) -> list[str]:
    return re.findall(r"t10k|[^\W\d_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower())


def role_in(name: str) -> str | None:
    words = words_of(name)
    roles = [
        role for role, pattern in ROLES.items() if any(re.fullmatch(pattern, w) for w in words)
    ]
    return roles[0] if len(roles) == 1 else None


def given_role(path: PurePosixPath, about: About) -> str | None:
    """The part that `source.yaml` puts a file in. A pattern may match from any folder down."""
    text = f"/{path}"
    for role, pattern in about.parts.items():
        if fnmatchcase(text, f"*/{pattern}") or fnmatchcase(text, f"*/{pattern}/*"):
            return role
    return None


def role_of(path: PurePosixPath, about: About) -> str | None:
    """By the file's own name, or else by the nearest folder's."""
    if about.parts:
        return given_role(path, about)
    return next(filter(None, map(role_in, reversed(path.parts))), None)


def split_column(table: Table) -> int | None:
    """A column that names each row's part."""
    named = (n for n, name in enumerate(table.names) if SPLIT.fullmatch(name))
    return next((n for n in named if all(map(role_in, map(str, set(table.column(n)))))), None)


def roles_of_rows(table: Table, about: About) -> NDArray[Any]:
    if (column := split_column(table)) is None:
        return np.full(len(table), role_of(table.path, about), object)
    roles = {cell: role_in(cell) for cell in set(table.column(column))}
    return np.array([roles[cell] for cell in table.column(column)], object)


def unclear_parts(problem: str, names: list[str]) -> DigitlabError:
    with_labels = re.sub(r"(?i)(images|imgs)\b.*", "*", names[0])
    return DigitlabError(
        f"{problem}: {listed(names)}. Remove what does not belong, or say which to use."
        + setting(f'parts: {{train: "{with_labels}"}}  # and likewise test, or validation')
    )
