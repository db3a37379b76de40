"""How well the shipped model reads each kind of picture, made from test digits.

PICTURES names a folder of real <label>_<n>.png files.
"""

import os
from pathlib import Path

from benchmarks.common import dataset, scratch, show
from benchmarks.pictures import KINDS, save
from digitlab.model.file import Model, shipped_model
from digitlab.predict import predict_all

COUNT = 100


def handwriting():
    model, data = Model.load(shipped_model()), dataset("MNIST")
    chosen = slice(0, None, 10_000 // COUNT)
    digits, labels = (each[data.for_test][chosen][:COUNT] for each in (data.images, data.labels))

    def row(kind, paths, labels):
        answers = (getattr(answer, "predicted", None) for answer in predict_all(paths, model))
        right = sum(answer == str(label) for answer, label in zip(answers, labels, strict=True))
        return kind, f"{right} of {len(paths)}", f"{right / len(paths):.1%}"

    rows = [row(kind, save(kind, digits, scratch()), labels) for kind in KINDS]
    if folder := os.environ.get("PICTURES"):
        paths = sorted(Path(folder).rglob("*.png"))
        rows.append(row("real pictures", paths, [path.name[0] for path in paths]))
    show("Pictures read correctly", ["Kind", "Correct", ""], rows)
