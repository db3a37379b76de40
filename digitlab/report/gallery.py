"""The article's look at single images: the first inputs, and each class's worst and most ideal."""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from digitlab.evaluation.results import Results
from digitlab.report.sheets import Card, draw_sheet, in_rows, name_of

FIRST_IMAGES = 20
SHEET_COLUMNS = 4  # Two such sheets fit side by side in `dvc plots diff`.


def draw_gallery(
    results: Results, originals: NDArray[np.uint8], errors_per_class: int | None, folder: Path
) -> None:
    splits, ranked = results.splits, results.ranked("test")

    def card(row: int, caption: str) -> Card:
        return Card([originals[splits.rows[row]], splits.inputs[row]], caption)

    def error_card(row: int) -> Card:
        answer = name_of(splits.classes, results.predicted[row])
        return card(row, f"{splits.indices[row]}: {results.errors[row]:.3f} as {answer}")

    labels = splits.labels[splits.span("train")][:FIRST_IMAGES]
    firsts = [card(n, f"label {name_of(splits.classes, label)}") for n, label in enumerate(labels)]
    title = "The first training images: each original, what the network sees, and its label"
    draw_sheet(folder / "inputs.png", title, in_rows(firsts))

    (folder / "errors").mkdir()
    for label, images in enumerate(ranked):
        for image in images[:errors_per_class]:
            name = f"{label}_{splits.indices[image]}_{results.errors[image]:.4f}.png"
            error_card(image).picture().save(folder / "errors" / name)

    ideal = [images[::-1] for images in ranked]
    for name, words, by_class in ("worst", "worst", ranked), ("ideal", "most ideal", ideal):
        rows = []
        for label, images in enumerate(by_class):
            cards = [error_card(image) for image in images[:SHEET_COLUMNS]]
            rows.append((f"Class {name_of(splits.classes, label)}", cards))
        title = f"The {words} test images: original, input, index, error and answer"
        draw_sheet(folder / f"{name}.png", title, rows)
