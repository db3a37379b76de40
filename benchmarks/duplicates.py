"""How many duplicates are found, and how many other images are taken for duplicates."""

import numpy as np
from PIL import Image

from benchmarks.common import dataset, scratch
from benchmarks.tables import write_table
from digitlab.sources.decode import decode

COUNT = 1000
COPIES = {
    "JPEG": lambda picture, path: picture.save(path.with_suffix(".jpg")),
    "Doubled": lambda picture, path: picture.resize((56, 56)).save(path),
    "Shrunk to 20 x 20": lambda picture, path: picture.resize((20, 20)).save(path),
    "Shifted by a pixel": lambda picture, path: picture.crop((1, 0, 29, 28)).save(path),
}


def found(data, save_copy):
    """Make duplicates of the last test images, which played no part in choosing the limits."""
    folder = scratch()
    (folder / "source.yaml").write_text('label: "{label}/*"')  # The a and b are no classes.
    for row in range(len(data.ids) - COUNT, len(data.ids)):
        (folder / str(data.labels[row])).mkdir(exist_ok=True)
        picture = Image.fromarray(data.images[row])
        picture.save(folder / f"{data.labels[row]}/{row}-a.png")
        save_copy(picture, folder / f"{data.labels[row]}/{row}-b.png")
    originals = decode(folder).originals
    return f"{np.mean(originals[::2] == originals[1::2]):.1%}"


def duplicates():
    rows = []
    for name in "MNIST", "Fashion-MNIST":
        data = dataset(name)
        sizes = np.bincount(data.originals)
        grouped = f"{sizes[sizes > 1].sum() / len(data.ids):.2%}"
        rows.append([name, *(found(data, save) for save in COPIES.values()), grouped])
    write_table("duplicates", ["Data set", *COPIES, "Grouped in the whole set"], rows)
