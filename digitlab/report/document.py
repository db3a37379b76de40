"""The whole run on one page that needs no network."""

import base64
import io
from pathlib import Path
from typing import Any

import numpy as np
from jinja2 import Environment, FileSystemLoader
from numpy.typing import NDArray
from PIL import Image

from digitlab.evaluation.results import Results, headline
from digitlab.evaluation.suspects import Suspects
from digitlab.evaluation.twins import find_twins
from digitlab.support.dataset import Dataset
from digitlab.support.splits import SPLITS

CHARTS = {
    "cost": "The cost of every training step, and its running mean",
    "last_images": "The cost of the last training images, each marked with its class",
    "class_cost": "The mean cost of each class in each epoch",
    "accuracy": "Train and validation accuracy after each epoch",
    "class_accuracy": "The test accuracy of each class",
}
# The page holds a selection of the images, to stay a few megabytes in size.
CELL_IMAGES, GALLERY_IMAGES, SUSPECT_IMAGES, TWIN_GROUPS, PAIRS = 3000, 720, 120, 12, 6
SPRITE_COLUMNS, SPRITE_SIDE = 64, 28


def write_report(
    folder: Path, results: Results, suspects: Suspects, dataset: Dataset, params: dict[str, Any]
) -> None:
    """Write report.html into a folder that already holds the charts."""
    splits, twins = results.splits, find_twins(results.splits)
    each = min(12, max(1, GALLERY_IMAGES // (6 * len(splits.classes))))
    ranked = {split: results.ranked(split) for split in SPLITS}
    flagged = int(suspects.flagged.sum())
    flagged_first = suspects.order[np.argsort(~suspects.flagged[suspects.order], kind="stable")]
    lists: dict[str, Any] = {
        "cells": _cell_images(results).tolist(),
        "hardest": {s: [images[:each].tolist() for images in ranked[s]] for s in SPLITS},
        "ideal": {s: [images[::-1][:each].tolist() for images in ranked[s]] for s in SPLITS},
        "suspects": flagged_first[: min(max(flagged, 12), SUSPECT_IMAGES)].tolist(),
        "twins": [_one_per_class(group, results) for group in twins.groups[:TWIN_GROUPS]],
    }
    shown = np.unique(_numbers(lists))
    names, clashing = splits.names, set(_numbers([group.tolist() for group in twins.groups]))
    images = {
        int(image): {
            "tile": tile,
            "split": str(names[image]),
            "index": int(splits.indices[image]),
            "label": int(splits.labels[image]),
            "predicted": int(results.predicted[image]),
            "labelScore": round(float(results.label_scores[image]), 3),
            "score": round(float(results.scores[image].max()), 3),
            "error": round(float(results.errors[image]), 4),
        }
        | ({"file": splits.files[image]} if splits.files else {})
        | ({"twin": True} if image in clashing else {})
        for tile, image in enumerate(shown)
    }
    for image in lists["suspects"]:
        images[image] |= {"suggested": int(suspects.suggested[image])}
        images[image] |= {"flagged": bool(suspects.flagged[image])}

    environment = Environment(loader=FileSystemLoader(Path(__file__).parent), autoescape=True)
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    page = environment.get_template("page/report.html").render(
        headline=headline(results.summary()),
        notes=dataset.notes,
        charts={text: _uri((folder / f"{name}.png").read_bytes()) for name, text in CHARTS.items()},
        verdict=suspects.verdict(),
        twins=twins,
        clashing=len(clashing),
        params=params,
        splits=SPLITS,
        classes=splits.classes,
        data=lists
        | {
            "images": images,
            "classes": splits.classes,
            "confusion": {split: results.confusion(split).tolist() for split in SPLITS},
            "pairs": PAIRS,
            "columns": SPRITE_COLUMNS,
        },
        originals=_sprite(dataset.images[splits.rows[shown]]),
        inputs=_sprite(splits.inputs[shown]),
    )
    (folder / "report.html").write_bytes(page.encode())


def _cell_images(results: Results) -> NDArray[np.int64]:
    """The worst images of each confusion cell: as many per cell as the page has room for."""
    splits, classes = results.splits, len(results.splits.classes)
    split = np.repeat(range(len(SPLITS)), splits.counts)
    cells = (split * classes + splits.labels) * classes + results.predicted
    order = np.lexsort((-results.errors, cells))
    order = order[splits.distinct[order]]
    places = np.arange(len(order)) - np.searchsorted(cells[order], cells[order])
    # Every cell gets its first image before any gets its second. Mistakes get four times the room.
    turns = places * np.where(results.wrong[order], 1, 4)
    chosen = np.lexsort((-split[order], turns))[:CELL_IMAGES]
    return np.asarray(order[np.sort(chosen)])


def _one_per_class(group: NDArray[np.int64], results: Results) -> list[int]:
    return [*map(int, group[np.unique(results.splits.labels[group], return_index=True)[1]])]


def _numbers(nested: Any) -> list[int]:
    if isinstance(nested, int):
        return [nested]
    items = nested.values() if isinstance(nested, dict) else nested
    return [number for item in items for number in _numbers(item)]


def _sprite(images: NDArray[np.uint8]) -> str:
    """All images in one PNG, as a grid."""
    if max(images.shape[1:]) > SPRITE_SIDE:
        size = SPRITE_SIDE, SPRITE_SIDE
        images = np.array([Image.fromarray(image).resize(size) for image in images])
    _, height, width = images.shape
    grid = np.pad(images, ((0, -len(images) % SPRITE_COLUMNS), (0, 0), (0, 0)))
    grid = grid.reshape(-1, SPRITE_COLUMNS, height, width).swapaxes(1, 2)
    file = io.BytesIO()
    # Sixteen grey levels are plenty for the eye, and halve the page.
    sprite = Image.fromarray(grid.reshape(-1, SPRITE_COLUMNS * width) >> 4)
    sprite.putpalette([round(235 * (1 - level / 15)) for level in range(16) for _ in "rgb"])
    sprite.save(file, "PNG", bits=4, compress_level=4)
    return _uri(file.getvalue())


def _uri(png: bytes) -> str:
    return "data:image/png;base64," + base64.b64encode(png).decode()
