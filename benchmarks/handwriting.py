"""How well and how fast `predict` reads, with the shipped model and MNIST's test digits.

PICTURES names a folder of real <label>_<n>.png files, REAL one with an answers.csv of `file,text`,
and PHOTOS one of things that are not writing.
"""

import csv
import os
import shutil
from pathlib import Path
from statistics import median

import numpy as np

from benchmarks.common import ROOT, dataset, run, scratch, show, spread
from benchmarks.pages import PAPERS, digits_of, edit_distance, letters, numbers, page
from benchmarks.pictures import KINDS, save
from digitlab.model.file import shipped_model
from digitlab.predict import predict

COUNT, RELEASE = 300, "d929ead"


def test_digits(every=1):
    data = dataset("MNIST")
    return data.images[data.for_test][::every], data.labels[data.for_test][::every]


def real_pictures():
    """By the names of their folders."""
    kinds = {}
    if folder := os.environ.get("REAL"):
        for row in csv.DictReader(Path(folder, "answers.csv").read_text().splitlines()):
            kind = f"Real {Path(row['file']).parent}" + ("" if row["text"] else ", empty")
            kinds.setdefault(kind, []).append((Path(folder, row["file"]), row["text"]))
    if folder := os.environ.get("PICTURES"):
        kinds["Real drawings"] = [(path, path.name[0]) for path in Path(folder).rglob("*.png")]
    return kinds


def scored(kind, examples):
    pictures, texts = zip(*examples, strict=True)
    answers, texts = predict(pictures, shipped_model()), [*map(digits_of, texts)]
    errors = [edit_distance(digits_of(a.predicted), b) for a, b in zip(answers, texts, strict=True)]
    sure = [error == 0 for answer, error in zip(answers, errors, strict=True) if answer.sure]
    digits = sum(map(len, texts))
    marked = np.mean([any(c.sure for c in answer.characters) for answer in answers])
    return (
        f"{kind} ({len(texts):,})",
        f"{1 - sum(errors) / digits:.1%}" if digits else "",
        f"{errors.count(0) / len(texts):.1%}" if digits else "",
        f"{len(sure) / len(texts) if digits else marked:.1%}",
        f"{sum(sure):,} of {len(sure):,}" if digits else "",
    )


def handwriting():
    (images, labels), rng = test_digits(), np.random.default_rng(0)
    kinds = {
        "Numbers, digits apart": numbers(images, labels, 1000, 0),
        "Numbers, a fifth touching": numbers(images, labels, 1000, 0.2),
        "Pages of 50 digits": [
            page(images, labels, rng, paper, slant=slant)
            for paper in PAPERS
            for slant in (0, 2, -5, 10)
        ],
        **real_pictures(),
        "Letters": ((picture, "") for picture in letters(os.environ.get("FONTS"))),
    }
    if folder := os.environ.get("PHOTOS"):
        kinds["Other things"] = [(path, "") for path in Path(folder).iterdir()]
    header = ["Pictures", "Digits right", "Read whole", "Sure", "Right when sure"]
    show("Numbers, pages and doubt", header, [scored(*each) for each in kinds.items()])

    digits, labels = (each[:COUNT] for each in test_digits(10_000 // COUNT))
    singles = {
        kind: zip(save(kind, digits, scratch()), map(str, labels), strict=True) for kind in KINDS
    }
    show("Single digits", header, [scored(*each) for each in singles.items()])


def tesseract():
    """Its best page mode is chosen for each page with hindsight."""
    rows = []
    for path, text in real_pictures().get("Real pages", []) if shutil.which("tesseract") else []:
        options = "-c", "tessedit_char_whitelist=0123456789", "--psm"
        theirs = [run("tesseract", path, "-", *options, mode)[1] for mode in (3, 4, 6, 7, 11, 13)]
        readings = [predict(path, shipped_model()).predicted], theirs
        errors = [
            min(edit_distance(digits_of(x), digits_of(text)) for x in each) for each in readings
        ]
        rows.append([path.name, len(digits_of(text)), *errors])
    show("Errors on real pages", ["Page", "Digits", "digitlab", "Tesseract"], rows)


def predicting():
    """Beside release 0.1 with its default model, which is the smallest."""
    (images, labels), old = test_digits(), scratch()
    run("git", "archive", "--output", old / "old.tar", RELEASE)
    shutil.unpack_archive(old / "old.tar", old)
    large, tiny, small = scratch() / "page.jpg", scratch(), scratch()
    photo, _ = page(images, labels, np.random.default_rng(0), "ruled", (4000, 3000), 10, slant=2)
    photo.save(large, quality=92)
    save("faint 32 x 32 JPEG", images[:1000], tiny)
    save("ballpoint scan with a form's edge", images[:1000], small)
    model, outside, rows = ROOT / "tests/data/model-format-1.npz", scratch(), []
    for name, path in {
        "A 12-megapixel page of 100 digits": large,
        "1,000 pictures of 32 x 32": tiny,
        "1,000 scans of 100 x 140": small,
    }.items():
        command, ours, theirs = ("digitlab", "predict", path, "--json"), [], []
        for _ in range(5):
            ours.append(run(*command, cwd=outside, check=False)[0])
            theirs.append(run(*command, "--model", model, cwd=old, check=False)[0])
        rows.append([name, spread(ours), spread(theirs), f"{median(theirs) / median(ours):.1f}"])
    show("`digitlab predict`", ["", "Time", "Release 0.1", "Ratio"], rows)
