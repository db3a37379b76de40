"""How many copies are found, how many other images are taken for copies, and how fast."""

from statistics import median
from time import perf_counter

import numpy as np
from PIL import Image
from threadpoolctl import threadpool_limits

from benchmarks.common import dataset, scratch, show
from digitlab.pictures.duplicates import find_originals
from digitlab.sources.decode import decode

COUNT = 1000
COPIES = {
    "JPEG": lambda picture, path: picture.save(path.with_suffix(".jpg")),
    "Doubled": lambda picture, path: picture.resize((56, 56)).save(path),
    "Shrunk to 20 x 20": lambda picture, path: picture.resize((20, 20)).save(path),
    "Shifted by a pixel": lambda picture, path: picture.crop((1, 0, 29, 28)).save(path),
}


def found(data, save_copy):
    """Of the last test images, of which no copy was made in choosing the limits."""
    folder = scratch()
    for row in range(len(data.ids) - COUNT, len(data.ids)):
        (folder / str(data.labels[row])).mkdir(exist_ok=True)
        picture = Image.fromarray(data.images[row])
        picture.save(folder / f"{data.labels[row]}/{row}-a.png")
        save_copy(picture, folder / f"{data.labels[row]}/{row}-b.png")
    originals = decode(folder).originals
    return f"{np.mean(originals[::2] == originals[1::2]):.1%}"


def seconds(images, labels):
    ids, parts = np.arange(len(images), dtype=np.uint64), np.zeros(len(images), np.int8)
    times = []
    for _ in range(3):
        start = perf_counter()
        with threadpool_limits(1):  # as in the stages
            find_originals(images, ids, labels, parts)
        times.append(perf_counter() - start)
    return median(times)


def duplicates():
    rows = []
    for name in "MNIST", "Fashion-MNIST":
        data = dataset(name)
        sizes = np.bincount(data.originals)
        grouped = f"{sizes[sizes > 1].sum() / len(data.ids):.2%}"
        rows.append([name, *(found(data, save) for save in COPIES.values()), grouped])
    show("Copies found", ["", *COPIES, "Grouped in the whole set"], rows)

    data = dataset("MNIST")
    moves = [(n // 3 - 1, n % 3 - 1) for n in range(10)]
    tenfold = np.concatenate([np.roll(data.images, move, (1, 2)) for move in moves])
    once, ten = seconds(data.images, data.labels), seconds(tenfold, np.tile(data.labels, 10))
    print(f"MNIST takes {once:.2f} s, and ten shifted copies {ten:.1f} s: {ten / once:.1f} times.")
