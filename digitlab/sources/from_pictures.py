"""Reading pictures that are sorted into one folder per class."""

from contextlib import suppress
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from digitlab.pictures.batch import map_pictures
from digitlab.pictures.fitting import fit
from digitlab.pictures.ink import is_marks_on_paper
from digitlab.pictures.opening import PictureError, open_picture
from digitlab.sources.part import TEST, TRAIN, Part, role
from digitlab.support.dataset import image_id
from digitlab.support.errors import DigitlabError, listed
from digitlab.support.form import MNIST_FORM, Form

NOTES = {".txt", ".md"}
SAMPLE = 40  # pictures looked at to tell handwriting from other things


def read(
    folder: Path, paths: list[Path], pictures: list[Path], handwriting: bool | None
) -> tuple[dict[str, Part], Form]:
    roots = _roots(pictures)
    files = {part: _class_files(folder, paths, root) for part, root in roots.items()}
    used = {path for chosen in files.values() for path in chosen}
    if others := [path for path in paths if path not in used and (folder / path).is_file()]:
        print(f"Leaving out what is not a picture in a class folder: {listed(others)}.")
    if handwriting is None:
        handwriting = _guess_handwriting([folder / path for path in pictures])
    form = MNIST_FORM | {"handwriting": handwriting}

    def load(path: Path) -> tuple[NDArray[np.uint8], int]:
        grey = open_picture(folder / path)
        return fit(grey, form), image_id(np.rint(grey).astype(np.uint8))

    parts = {}
    for part, chosen in files.items():
        results = map_pictures(load, chosen)
        if bad := [str(result) for result in results if isinstance(result, PictureError)]:
            raise DigitlabError("fix or remove these files:\n  " + "\n  ".join(bad))
        images, ids = zip(*results, strict=True)
        parts[part] = Part(
            name=f"the folder {roots[part]}" if len(roots) > 1 else "data.source",
            images=np.array(images),
            labels=np.array([path.parent.name for path in chosen]),
            files=[path.as_posix() for path in chosen],
            ids=np.array(ids, np.uint64),
        )
    return parts, form


def _roots(pictures: list[Path]) -> dict[str, Path]:
    """The folder that holds the class folders, or one each for TRAIN and TEST."""
    folders = {path.parent for path in pictures}
    above = {parent for folder in folders for parent in folder.parents}
    if loose := [path for path in pictures if path.parent in above or len(path.parts) == 1]:
        raise DigitlabError(
            f"these pictures have no clear class: {listed(loose)}. "
            "Put each into the folder of its class, with no folders inside those."
        )
    roots = sorted({folder.parent for folder in folders})
    roles = [role(root.name) or "" for root in roots]
    if len(roots) > 1 and sorted(roles) != [TEST, TRAIN]:
        raise DigitlabError(
            f"data.source has class folders in several places: {listed(roots)}. "
            "Keep them in one folder, or in two named train and test."
        )
    return dict(zip(roles, roots, strict=True)) if len(roots) > 1 else {TRAIN: roots[0]}


def _class_files(folder: Path, paths: list[Path], root: Path) -> list[Path]:
    """Every file in the class folders, so that one which is no picture gets reported."""
    inside = (path for path in paths if path.parent != root and path.parent.parent == root)
    files = [p for p in inside if p.suffix.lower() not in NOTES and (folder / p).is_file()]
    filled = {path.parent for path in files}
    for path in paths:
        if path.parent == root and path not in filled and (folder / path).is_dir():
            raise DigitlabError(f"the class folder {path} has no pictures. Fill or remove it.")
    return files


def _guess_handwriting(pictures: list[Path]) -> bool:
    votes = []
    for path in pictures[:: max(1, len(pictures) // SAMPLE)]:
        with suppress(PictureError):  # reported with all the others, once the form is known
            votes.append(is_marks_on_paper(open_picture(path)))
    return 2 * sum(votes) >= len(votes)
