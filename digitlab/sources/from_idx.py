"""Reading a folder of IDX files, under the many names that they go by."""

import re
from collections import defaultdict
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from digitlab.sources.idx import read_idx
from digitlab.sources.part import TRAIN, Part, role
from digitlab.support.errors import DigitlabError, listed

NAME = re.compile(r"(.*?)(images|labels)(.*idx\d.*|.*ubyte.*|(\.(gz|xz|bin|dat|idx))*)", re.I)
NOT_IDX = {".png", ".jpg", ".csv", ".txt", ".md5", ".sha256", ".zip", ".dvc"}


def find(folder: Path, paths: list[Path]) -> list[Path]:
    named = (path for path in paths if NAME.fullmatch(path.name) and path.suffix not in NOT_IDX)
    return [path for path in named if (folder / path).is_file()]


def read(folder: Path, files: list[Path]) -> dict[str, Part]:
    copies: dict[tuple[str, str], list[Path]] = defaultdict(list)
    sets = set()
    for path in files:
        [(prefix, kind, *_)] = NAME.findall(path.name)
        part = role(path.name) or role(path.parent.name) or TRAIN
        copies[part, kind.lower()].append(path)
        sets.add(re.sub(r"train(ing)?|test(ing)?|t10k|[\W_]", "", prefix.lower()))
    if len(sets) > 1:
        raise DigitlabError(f"data.source holds several data sets: {listed(files)}. Keep one.")

    parts = {}
    for part in sorted({part for part, _ in copies}):
        image_files, label_files = copies[part, "images"], copies[part, "labels"]
        if not image_files or not label_files:
            found, missing = image_files or label_files, "labels" if image_files else "images"
            raise DigitlabError(f"data.source has {found[0]}, and no {part} {missing} to match.")
        images, labels = _same(folder, image_files, _images), _same(folder, label_files, _labels)
        if len(images) != len(labels):
            raise DigitlabError(
                f"{image_files[0]} has {len(images):,} images, but {label_files[0]} has "
                f"{len(labels):,} labels. Use two files that belong together."
            )
        parts[part] = Part(str(image_files[0]), images, labels).upright()
    return parts


def _same(folder: Path, files: list[Path], check: Any) -> NDArray[Any]:
    """The content of files that should be copies of each other, say one packed and one not."""
    arrays = (check(read_idx(folder / path, str(path)), path) for path in files)
    first: NDArray[Any] = next(arrays)
    if not all(np.array_equal(first, other) for other in arrays):
        raise DigitlabError(f"these files have one role, but differ: {listed(files)}. Keep one.")
    return first


def _images(array: NDArray[Any], path: Path) -> NDArray[np.uint8]:
    if array.ndim != 3 or not array.size:
        raise DigitlabError(
            f"{path} should hold images, but its shape is {array.shape}. "
            "Are the image and label files swapped?"
        )
    if array.dtype != np.uint8:
        _require_whole(array, 255, f"{path}: image {{}} has the pixel")
    return array.astype(np.uint8, copy=False)


def _labels(array: NDArray[Any], path: Path) -> NDArray[np.int64]:
    if array.ndim == 2 and array.shape[1] in (1, 8):  # QMNIST's table starts with the class
        array = array[:, 0]
    if array.ndim != 1:
        raise DigitlabError(
            f"{path} should hold labels, but its shape is {array.shape}. "
            "Are the image and label files swapped?"
        )
    _require_whole(array, 2**31 - 1, f"{path}: image {{}} has the label")
    return array.astype(np.int64)


def _require_whole(array: NDArray[Any], most: int, message: str) -> None:
    bad = ~((array >= 0) & (array <= most) & (array == np.floor(array)))
    if bad.any():
        place = np.unravel_index(bad.argmax(), bad.shape)
        message = message.replace("{}", str(place[0]))
        raise DigitlabError(f"{message} {array[place]}, not a whole number from 0 to {most}.")
