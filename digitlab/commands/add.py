"""`digitlab add` takes a snapshot of the user's data, and makes it the source."""

import re
import sys
from pathlib import Path

import numpy as np

from digitlab.commands.output import plain, table
from digitlab.errors import DigitlabError, listed
from digitlab.preprocessing.splitting import choose_splits, describe_parts, parts_with_test
from digitlab.project.git_and_dvc import commit, dvc, git, git_files
from digitlab.project.privacy import exposed_files, ignore, ignore_in_this_clone
from digitlab.project.root import find_root
from digitlab.records.dataset import Dataset
from digitlab.records.splits import SPLITS
from digitlab.report.sheets import Card, draw_sheet, name_of
from digitlab.settings.params import PARAMS, Params, Preprocess
from digitlab.settings.recipes import FAST, read_params, write_params
from digitlab.sources.decode import dataset_of
from digitlab.sources.detection import find_reading, left_out
from digitlab.sources.files import SNAPSHOT, is_manifest
from digitlab.sources.layout import LAYOUT, Layout, yaml_lines
from digitlab.sources.question import Question
from digitlab.sources.readers import Reading
from digitlab.sources.snapshot import write_snapshot
from digitlab.sources.source import Source, open_source
from digitlab.sources.tracking import warn_if_dvc_manages
from digitlab.storage.drafts import restored_on_failure, staged

SOURCES = Path("data/sources")
PREVIEW_COLUMNS = 12


def run(path: Path, name: str | None) -> None:
    root = find_root()
    read_params(root / PARAMS)  # If this file cannot be updated, no work is begun.
    if name is not None and name != _file_name(name):
        raise DigitlabError(f"--name takes letters, digits, _ and -, such as {_file_name(name)}.")
    if name is None and path.is_dir():
        name = _file_name(path.resolve().name)
    elif name is None:
        name = _file_name(path.name.removesuffix(SNAPSHOT).rsplit(".", 1)[0])
    snapshot, preview = SOURCES / f"{name}{SNAPSHOT}", SOURCES / f"previews/{name}.png"
    existed = (root / f"{snapshot}.dvc").exists()
    if path.is_dir() and (root / preview).is_relative_to(path.resolve()):
        raise DigitlabError(f"{path} holds the project's own files. Name the data's folder.")

    changing = [snapshot, Path(f"{snapshot}.dvc"), preview, PARAMS, Path(".gitignore")]
    with restored_on_failure(root, changing):
        with staged(root / SOURCES) as draft, open_source(path) as source:
            reading = _find_reading_by_asking(source)
            dataset = dataset_of(reading, left_out(source, reading))
            # This refuses a source that not even the least demanding recipe could split.
            choose_splits(dataset, Preprocess(**FAST["preprocess"]))
            write_snapshot(reading, draft / snapshot.name)
        with staged(root / preview.parent) as draft:
            _draw(draft / preview.name, dataset)
        write_params(root / PARAMS, {"data": {"source": snapshot.as_posix()}})
        dvc(root, "add", snapshot.as_posix())
        messages = _update_git(root, path, snapshot)

    for message in messages:
        print(plain(message))
    _describe(dataset, reading.layout, preview)
    print(f"\ndata.source is now the snapshot {snapshot}.")
    if existed:
        print("It replaced an earlier one of that name. To keep two sources apart, use --name.")
    print("Keep your own files where they are, and run this again when they change.")
    print(f"Next:  {_next_command(dataset, root)}")
    sys.stdout.flush()
    warn_if_dvc_manages(path, root)


def _describe(dataset: Dataset, layout: Layout, preview: Path) -> None:
    print(f"Found {len(dataset.images):,} images in {len(dataset.classes)} classes.\n")
    print(_counts(dataset), end="\n\n")
    for note in dataset.notes + describe_parts(dataset):
        print(plain(note))
    if dataset.writers is not None:
        print(plain(f"These are taken to be writers: {listed(sorted(set(dataset.writers)), 5)}."))
        print("If they are not, give 'writer: false', or a label pattern without {writer}.")

    print(f"\nThe snapshot's {LAYOUT} says how it is read:")
    for line in yaml_lines(layout.model_dump(exclude_defaults=True)):
        print(f"  {line}")
    print(f"To change a value, put its line into a {LAYOUT} beside your data, and run this again.")
    print(f"Look at {preview} to check that the images are upright and under the right classes.")
    print("If they lie on their sides, they need 'transposed: true'.")
    longer_side = max(dataset.images.shape[1:3])
    if longer_side > FAST["preprocess"]["size"]:
        print(f"preprocess.size is their longer side. Up to {longer_side}, more keeps more detail.")


def _next_command(dataset: Dataset, root: Path) -> str:
    """Suggest another recipe if the source has too few images for today's parameters."""
    try:
        choose_splits(dataset, Params.load(root / PARAMS).preprocess)
    except DigitlabError:
        are_digits = dataset.image_format["handwriting"] and set(dataset.classes) <= set(
            "0123456789"
        )
        recipe = "adapt" if are_digits and dataset.files else "fast"
        return f"digitlab recipe {recipe} && dvc repro"
    return "dvc repro"


def _find_reading_by_asking(source: Source) -> Reading:
    """In a terminal, an answer acts just as its lines in source.yaml would."""
    while True:
        try:
            return find_reading(source)
        except Question as question:
            if not (question.answers and sys.stdin.isatty() and sys.stdout.isatty()):
                raise
            print(f"It is not clear how to read this source.{question.choices}")
            numbers = [str(number + 1) for number in range(len(question.answers))]
            print(f"Which is right? Type {' or '.join(numbers)}: ", end="", flush=True)
            answer = sys.stdin.readline().strip()
            if answer not in numbers:
                raise DigitlabError("no reading was chosen, so nothing has changed.") from None
            _, keys = question.answers[numbers.index(answer)]
            print(f"With those lines in a {LAYOUT} beside your data, you will not be asked again.")
            source.given = source.given.changed(**keys)


def _update_git(root: Path, source: Path, snapshot: Path) -> list[str]:
    """Ignore the source, commit what other clones and queued runs need, and return messages."""
    paths, messages = [], []
    ignored = None
    if not is_manifest(source) and exposed_files(root, source):
        [ignored] = ignore(root, [source.resolve().relative_to(root)], git_files(root))
        paths.append(".gitignore")
        messages.append(f"Committed a rule in .gitignore, so git now ignores all of {ignored}.")
    pointer = f"{snapshot.as_posix()}.dvc"
    if not git(root, "ls-tree", "HEAD", pointer, check=False):
        paths.append(pointer)
        messages.append(
            f"Committed {pointer}, which holds the snapshot's hash and none of your data."
        )
    if paths:
        if not git(root, "branch", "--show-current"):
            messages.append(
                "That commit is on no branch, since HEAD is detached, as it is during a rebase. "
                "If you leave the commit behind, run this again."
            )
        commit(root, f"Add the snapshot {snapshot.name.removesuffix(SNAPSHOT)}", paths)
    if ignored:
        ignore_in_this_clone(root, ignored)
    return messages


def _file_name(text: str) -> str:
    """DVC gives a meaning to many other characters, in paths or after -S."""
    return re.sub(r"[^\w-]+", "-", text).strip("-") or "data"


def _counts(dataset: Dataset) -> str:
    parts = parts_with_test(dataset)
    present = np.unique(parts)
    labels = (dataset.labels[parts == part] for part in present)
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
