"""The article's look at single images: the first inputs, and each class's worst and most ideal."""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from digitlab.evaluation.results import Results
from digitlab.report.sheets import Card, draw_sheet, in_rows, name_of

SHEET_COLUMNS, FIRST_IMAGES = 4, 20  # Two such sheets fit side by side, in `dvc plots diff`.


def draw_gallery(
    results: Results, originals: NDArray[np.uint8], errors_per_class: int | None, folder: Path
) -> None:
    splits, ranked = results.splits, results.ranked("test")

    def card(image: int) -> Card:
        answer = name_of(splits.classes, results.predicted[image])
        caption = f"{splits.indices[image]}: {results.errors[image]:.3f} as {answer}"
        return Card([originals[splits.rows[image]], splits.inputs[image]], caption)

    firsts = [
        Card(
            [originals[splits.rows[image]], splits.inputs[image]],
            f"label {name_of(splits.classes, splits.labels[image])}",
        )
        for image in range(min(FIRST_IMAGES, splits.counts[0]))
    ]
    title = "The first training images: each original, what the network sees, and its label"
    draw_sheet(folder / "inputs.png", title, in_rows(firsts))

    (folder / "errors").mkdir()
    for label, images in enumerate(ranked):
        for image in images[:errors_per_class]:
            name = f"{label}_{splits.indices[image]}_{results.errors[image]:.4f}.png"
            card(image).picture().save(folder / "errors" / name)

    for name, words, direction in ("worst", "worst", 1), ("ideal", "most ideal", -1):
        rows = [
            (
                f"Class {name_of(splits.classes, label)}",
                [*map(card, images[::direction][:SHEET_COLUMNS])],
            )
            for label, images in enumerate(ranked)
        ]
        title = f"The {words} test images: original, input, index, error and answer"
        draw_sheet(folder / f"{name}.png", title, rows)
