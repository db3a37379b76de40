"""How well and how fast `predict` reads with the shipped model, beside RapidOCR alone.

DIGITLAB_TEST_DATA names the real pictures.
"""

import os
import re
import sys
from pathlib import Path
from statistics import median

import numpy as np
from rapidocr import RapidOCR

from benchmarks.answers import HELD_OUT, is_right, real_sets
from benchmarks.common import dataset, run, scratch, spread
from benchmarks.pages import PAPERS, digits_of, edit_distance, numbers, page, spaced_digits
from benchmarks.pictures import KINDS, save
from benchmarks.tables import write_table
from digitlab.model.file import shipped_model
from digitlab.pictures.opening import open_pages
from digitlab.predict import predict

TRIAL = 12  # pictures
REAL = {
    "logbook": "Logbook cells",
    "cheques": "Cheque amounts",
    "cheque digits": "Single digits from cheques",
    "photos": "Photos of sums",
    "pages": "Pages",
    "cells": "Sudoku cells",
    "handwriting": "Drawn digits",
}
PEER = """
import sys, pathlib, rapidocr
engine, path = rapidocr.RapidOCR(), pathlib.Path(sys.argv[1])
for file in path.iterdir() if path.is_dir() else [path]:
    engine(file, use_det=not path.is_dir(), use_cls=not path.is_dir())
"""


def test_digits():
    data = dataset("MNIST")
    return data.images[data.for_test], data.labels[data.for_test]


def composed_sets():
    """From MNIST's test digits. The reader was tuned on such pictures of its training digits."""
    (images, labels), rng = test_digits(), np.random.default_rng(0)
    singles = []
    for number, kind in enumerate(KINDS):
        some = slice(30 * number, 30 * number + 30)
        singles += zip(save(kind, images[some], scratch()), map(str, labels[some]), strict=True)
    grids = (10, 20, 40, 1), (10, 10, 44, 2), (5, 10, 36, 3), (4, 5, 56, 3), (12, 12, 50, 2)
    return {
        "Single digits": singles,
        "Numbers": list(numbers(images, labels, 200, 0)),
        "Numbers whose digits touch": list(numbers(images, labels, 200, 0.2)),
        "Pages of numbers": [
            page(images, labels, rng, paper, slant=slant) for paper in PAPERS for slant in (0, -5)
        ],
        "Pages of spaced digits": [spaced_digits(images, labels, rng, *grid) for grid in grids * 2],
    }


def peer_answer(engine, picture, detecting):
    """Its spaces do not count, and nor does its x for ours."""
    pages = (np.dstack([page.grey.astype(np.uint8)] * 3) for page in open_pages(picture))
    results = (engine(page, use_det=detecting, use_cls=detecting) for page in pages)
    text = "".join("".join(getattr(result, "txts", None) or []) for result in results)
    return re.sub("[\N{MULTIPLICATION SIGN}X*]", "x", re.sub(r"\s", "", text))


def digits_wrong(readings, texts):
    pairs = zip(readings, texts, strict=True)
    return sum(edit_distance(digits_of(reading), digits_of(text)) for reading, text in pairs)


def peer_answers(engine, pictures, texts):
    """The peer reads with its detector or without, whichever does better on some of the set."""
    trial = slice(0, None, -(-len(pictures) // TRIAL))
    tried = {way: [peer_answer(engine, p, way) for p in pictures[trial]] for way in (False, True)}
    detecting = min(tried, key=lambda way: digits_wrong(tried[way], texts[trial]))
    if len(pictures) <= TRIAL:
        return tried[detecting]
    return [peer_answer(engine, picture, detecting) for picture in pictures]


def scored(kind, examples, engine):
    print("Reading", kind, file=sys.stderr)
    pictures, texts = zip(*examples, strict=True)
    answers = predict(pictures, shipped_model())
    theirs = peer_answers(engine, pictures, texts)
    right = [is_right(kind, a.predicted, text) for a, text in zip(answers, texts, strict=True)]
    sure = [is_so for is_so, answer in zip(right, answers, strict=True) if answer.sure]
    bare = [re.sub(r"\s", "", text) for text in texts]
    peer = sum(is_right(kind, *pair) for pair in zip(theirs, bare, strict=True))
    wrong_digits = digits_wrong([a.predicted for a in answers], texts), digits_wrong(theirs, texts)
    return [len(texts), sum(right), peer, *wrong_digits, len(sure), sum(sure)]


def reading():
    engine = RapidOCR(params={"Global.log_level": "critical"})
    header = ["Count", "Exact", "RapidOCR", "Digits wrong", "RapidOCR", "Sure", "Right of those"]
    rows = [[kind, *scored(kind, examples, engine)] for kind, examples in composed_sets().items()]
    write_table("composed-pictures", ["Pictures", *header], rows)

    if "DIGITLAB_TEST_DATA" not in os.environ:
        return print("Set DIGITLAB_TEST_DATA to measure real pictures.")
    sets = real_sets(Path(os.environ["DIGITLAB_TEST_DATA"]))
    rows = [[name, *scored(kind, sets[kind][HELD_OUT], engine)] for kind, name in REAL.items()]
    write_table("real-pictures", ["Pictures", *header], rows)

    rows = []
    for kind in "letters", "empty cells":
        answers = predict([path for path, _ in sets[kind][HELD_OUT]], shipped_model())
        with_a_sure_number = sum(any(number.sure for number in each.numbers) for each in answers)
        rows.append([kind.capitalize(), len(answers), with_a_sure_number])
    write_table("no-digits", ["Pictures", "Count", "With a sure number"], rows)


def predicting():
    """Whole commands. The peer gets its quickest form: for crops, that is without its detector."""
    images, labels = test_digits()
    large, tiny, small = scratch() / "page.jpg", scratch(), scratch()
    photo, _ = page(images, labels, np.random.default_rng(0), "ruled", (4000, 3000), 10, slant=2)
    photo.save(large, quality=92)
    save("faint 32 x 32 JPEG", images[:1000], tiny)
    save("ballpoint scan with a form's edge", images[:1000], small)
    works = {
        "A photo of one digit": save("photo, uneven light", images[:1], scratch())[0],
        "A 12-megapixel page of 100 digits": large,
        "1,000 pictures of 32 x 32": tiny,
        "1,000 scans of 100 x 140": small,
    }
    rows = []
    for name, path in works.items():
        ours, theirs = [], []
        for _ in range(1 if path.is_dir() else 3):
            ours.append(run("digitlab", "predict", path, "--json", cwd=scratch(), check=False)[0])
            theirs.append(run(sys.executable, "-c", PEER, path)[0])
        rows.append([name, spread(ours), spread(theirs), f"{median(theirs) / median(ours):.1f}"])
    write_table("predicting", ["Pictures", "digitlab", "RapidOCR", "Ratio"], rows)
