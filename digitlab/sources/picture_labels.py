"""Where the labels are for picture files: in a table, a folder's name or the file's own."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import PurePosixPath

import numpy as np

from digitlab.sources.archive import File
from digitlab.sources.classes import FEWEST, MAX_CLASSES
from digitlab.sources.column_labels import labels_among
from digitlab.sources.parts import Part, given_role, role_in, roles_of_rows, split_column
from digitlab.sources.source import About, setting
from digitlab.sources.table import Table
from digitlab.support.errors import DigitlabError, listed

FOLDER = "{label}/*"
FOLDERS = FOLDER, "{label}/*/*"
NAMES = *(f"{{label}}{mark}*.*" for mark in "_- ."), *(f"*{mark}{{label}}.*" for mark in "_- .")
WHOLE_NAME = "{label}.*"
GROUP = re.compile(
    r"(writer|user|person|pupil|student|subject|batch|fold|set|part|page|hsf)\W?_?\d+", re.I
)
DIGITS = set("0123456789")

Labels = dict[PurePosixPath, str]


def label_pictures(
    pictures: list[File], tables: list[Table], about: About, notes: list[str]
) -> list[Part]:
    pattern = about.label if "{label}" in (about.label or "") else None
    labels, roles, where = _from_tables(pictures, [] if pattern else tables, about)
    groups: dict[str | None, list[File]] = defaultdict(list)
    below: dict[PurePosixPath, str] = {}  # each path from its part's folder down
    for file, role, rest in _roles(pictures, about):
        if (role := role or roles.get(file.path)) or not about.parts:
            groups[role].append(file)
            below[file.path] = str(file.path) if pattern else rest
    if not (first := groups.get("train") or groups.get(None)):
        raise DigitlabError(
            f"the source has only {' and '.join(map(str, groups)) or 'unused'} pictures."
        )

    if not any(file.path in labels for file in first):
        pattern = pattern or _find_pattern([below[file.path] for file in first])
        found = zip(below, _apply(pattern, list(below.values())), strict=True)
        labels = {path: label for path, label in found if label}
        where = "their folders' names" if pattern == FOLDER else f"their paths, as in {pattern}"
    notes.append(f"The pictures' labels are in {where}.")

    known, parts = {labels.get(file.path) for file in first} - {None}, []
    for role, files in groups.items():
        name = f"the {role} pictures" if role else "the pictures outside the named parts"
        if files is not first and known.isdisjoint(labels.get(file.path) for file in files):
            notes.append(
                f"{name.capitalize()} have no labels, so they are left out: "
                f"{listed([file.path for file in files], 2)}. `digitlab predict` reads them."
            )
        elif loose := [file.path for file in files if file.path not in labels]:
            raise DigitlabError(
                f"these pictures have no clear class: {listed(loose)}. "
                f"The others' labels are in {where}."
            )
        else:
            parts.append(Part(role, name, files, np.array([labels[file.path] for file in files])))
    return parts


def _roles(pictures: list[File], about: About) -> Iterator[tuple[File, str | None, str]]:
    """The outermost folder that names a part decides, apart from those that all pictures share."""
    folders = {file.path.parent for file in pictures}
    shared = sum(len(set(level)) == 1 for level in zip(*(f.parts for f in folders), strict=False))
    found = {}
    for folder in folders:
        named = (
            (role, n)
            for n, part in enumerate(folder.parts)
            if n >= shared and (role := role_in(part))
        )
        role, depth = (None, shared - 1) if about.parts else next(named, (None, shared - 1))
        found[folder] = role, "".join(f"{part}/" for part in folder.parts[depth + 1 :])
    for file in pictures:
        role, rest = found[file.path.parent]
        yield file, given_role(file.path, about) or role, rest + file.path.name


def _from_tables(
    pictures: list[File], tables: list[Table], about: About
) -> tuple[Labels, dict[PurePosixPath, str | None], str]:
    """Labels and parts, from any table with a column that names pictures by paths or stems."""
    by_name = defaultdict(list)
    for path in (file.path for file in pictures) if tables else ():
        for name in path.name, path.stem:
            by_name[name.lower()].append(path)

    def named(cell: object, table: Table) -> PurePosixPath | None:
        wanted = PurePosixPath(str(cell).strip().replace("\\", "/").lower())
        paths = by_name.get(wanted.name, [])
        for fits in (
            lambda path: f"/{path.parent}".lower().endswith(f"/{wanted.parent}"),
            lambda path: role_in(table.path.name) in set(map(role_in, path.parts)) - {None},
            lambda path: path.parent == table.path.parent,
        ):
            paths = [*filter(fits, paths)] or paths if len(paths) > 1 else paths
        return paths[0] if len(paths) == 1 else None

    labels: Labels = {}
    roles, sources = dict[PurePosixPath, str | None](), []
    for table in (t for t in tables if t.is_flat and "submission" not in t.path.name.lower()):
        columns = [[named(cell, table) for cell in table.column(n)] for n in range(table.width)]
        counts = [len(set(column) - {None}) for column in columns]
        if 2 * max(counts) <= len(table):
            continue
        key = counts.index(max(counts))
        roles |= {f: r for f, r in zip(columns[key], roles_of_rows(table, about), strict=True) if f}
        if rest := [n for n in range(table.width) if n not in (key, split_column(table))]:
            given = labels_among(table, rest, about).tolist()
            for row, (file, label) in enumerate(zip(columns[key], given, strict=True)):
                if file and labels.setdefault(file, label) != label:
                    raise DigitlabError(f"{table.place(row)}: {file} already has another label.")
            sources.append(table.path)
    return labels, roles, listed(sources)


def _apply(pattern: str, paths: list[str]) -> list[str | None]:
    """What `{label}` stands for at the end of each path. A star stays within one name."""
    before, after = (
        re.escape(part).replace(r"\*", "[^/]*") for part in pattern.split("{label}", 1)
    )
    label = "([^/]+?)" if pattern.startswith("{") else "([^/.]+)"
    expression = re.compile(f"(?:^|/){before}{label}{after}$")
    return [found[1] if (found := expression.search(path)) else None for path in paths]


def _find_pattern(paths: list[str]) -> str:
    readings: dict[tuple[str | None, ...], str] = {}
    for pattern in *FOLDERS, *NAMES, WHOLE_NAME:
        labels = _apply(pattern, paths)
        counts = Counter(labels)
        missing = counts.pop(None, 0)
        typical = len(paths) / max(1, len(counts))
        fits = 2 * missing < len(paths) and len(counts) >= 2
        if fits and (pattern in FOLDERS or (len(counts) <= MAX_CLASSES and typical >= FEWEST)):
            numbers = {label: n for n, label in enumerate(dict.fromkeys(labels))}
            readings.setdefault(tuple(str(numbers[label]) for label in labels), pattern)
    classes = {p: set(filter(None, _apply(p, paths))) for p in readings.values()}

    # Folders of writers are no classes, and nor is a running number at a name's end.
    likely = [p for p, names in classes.items() if not all(map(GROUP.fullmatch, names))]
    counters = [p for p in likely if p.endswith(WHOLE_NAME) and _is_counter(classes[p])]
    likely = [pattern for pattern in likely if pattern not in counters] or counters
    folders = [pattern for pattern in likely if pattern in FOLDERS]
    if digits := [
        pattern for pattern in folders if all(len(name) == 1 for name in classes[pattern])
    ]:
        likely = digits
    elif len(folders) == 1:  # but anna/7.png and ben/7.png are named by their files
        likely = folders + [p for p in likely if p not in FOLDERS and classes[p] == DIGITS]
    if len(likely) == 1:
        return likely[0]
    if not classes:
        raise DigitlabError(
            f"these pictures have no clear class: {listed(paths, 3)}. Put each into the folder of "
            "its class, start its name with the class as in 7_anna.png, or add a table of file "
            "names and labels."
        )
    options = {pattern: listed(sorted(classes[pattern]), 4) for pattern in likely or classes}
    raise DigitlabError(
        f"the classes of pictures such as {paths[0]} are not clear."
        + setting(*(f'label: "{pattern}"  # for {names}' for pattern, names in options.items()))
    )


def _is_counter(names: set[str]) -> bool:
    return len(names) > len(DIGITS) and all(name.strip("()").isdecimal() for name in names)
