"""`digitlab add`"""

import re
import sys
from pathlib import Path

import numpy as np

from digitlab.commands.output import plain, table
from digitlab.report.sheets import Card, draw_sheet, name_of
from digitlab.settings.params import PARAMS, Params, Preprocess
from digitlab.settings.recipes import FAST, read_params, write_params
from digitlab.sources.collect import collect
from digitlab.sources.decode import decode
from digitlab.sources.tracking import SNAPSHOT, warn_if_dvc_manages
from digitlab.splits.preprocess import choose_splits
from digitlab.support.copies import originals
from digitlab.support.dataset import Dataset
from digitlab.support.errors import DigitlabError
from digitlab.support.files import staged
from digitlab.support.project import commit, dvc, find_root, git
from digitlab.support.splits import SPLITS

SOURCES = Path("data/sources")
PREVIEW_COLUMNS = 12


def run(path: Path, name: str | None) -> None:
    root = find_root()
    read_params(root / PARAMS)  # a file that cannot be updated stops us before any work
    if name is not None and name != _file_name(name):
        raise DigitlabError(f"--name takes letters, digits, _ and -, such as {_file_name(name)}.")
    name = name or _file_name(
        path.resolve().name if path.is_dir() else path.name.removesuffix(SNAPSHOT).rsplit(".", 1)[0]
    )
    snapshot, preview = SOURCES / f"{name}{SNAPSHOT}", SOURCES / f"previews/{name}.png"
    existed = (root / f"{snapshot}.dvc").exists()

    with staged(root / SOURCES) as draft:
        collect(path, draft / snapshot.name, follow_links=True)
        dataset = decode(draft / snapshot.name)
        original = originals(dataset.ids, dataset.parts)
        choose_splits(dataset, original, Preprocess(**FAST["preprocess"]))  # the least demanding
    with staged(root / preview.parent) as draft:
        _draw(draft / preview.name, dataset)
    write_params(root / PARAMS, {"data": {"source": snapshot.as_posix()}})
    dvc(root, "add", snapshot.as_posix())
    pointer = f"{snapshot.as_posix()}.dvc"
    if not git(root, "ls-tree", "HEAD", pointer, check=False):  # or queued runs would not see it
        commit(root, f"Add the snapshot {name}", pointer)
        print(f"Committed {pointer}, which holds the snapshot's hash and none of your data.")

    print(f"Found {len(dataset.images):,} images in {len(dataset.classes)} classes.\n")
    print(_counts(dataset), "", *map(plain, dataset.notes), sep="\n")
    print(f"Look at {preview} to check that the images are upright and under the right classes.")
    print("If they lie on their sides, put 'transposed: true' in a source.yaml beside them.")
    print(f"\ndata.source is now the snapshot {snapshot}.")
    if existed:
        print("It replaced an earlier one of that name. To keep two sources apart, use --name.")
    print("Keep your own files where they are, and run this again when they change.")
    try:
        choose_splits(dataset, original, Params.load(root / PARAMS).preprocess)
        print("Next:  dvc repro")
    except DigitlabError:
        digits = dataset.form["handwriting"] and set(dataset.classes) <= set("0123456789")
        recipe = "adapt" if digits and dataset.files else "fast"
        print(f"Next:  digitlab recipe {recipe} && dvc repro")
    sys.stdout.flush()
    warn_if_dvc_manages(path, root)


def _file_name(text: str) -> str:
    """DVC gives a meaning to many other characters, in paths or after -S."""
    return re.sub(r"[^\w-]+", "-", text).strip("-") or "data"


def _counts(dataset: Dataset) -> str:
    present = np.unique(dataset.parts)
    labels = (dataset.labels[dataset.parts == part] for part in present)
    counts = (np.bincount(some, minlength=len(dataset.classes)) for some in labels)
    header = ["class", *(SPLITS[part] for part in present)]
    return table(header, list(zip(dataset.classes, *counts, strict=True)))


def _draw(path: Path, dataset: Dataset) -> None:
    rows = []
    for label in range(len(dataset.classes)):
        some = np.flatnonzero(dataset.labels == label)[:PREVIEW_COLUMNS]
        cards = [Card([dataset.images[row]], "") for row in some]
        rows.append((f"Class {name_of(dataset.classes, label)}", cards))
    draw_sheet(path, "The first images of each class, as they were read", rows)
