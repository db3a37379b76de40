"""Turn the source's files into arrays of images and labels."""

from pathlib import Path

from digitlab.datasets.decode import decode
from digitlab.errors import exit_on_error
from digitlab.files import staged

with exit_on_error(), staged(Path("data")) as data:
    dataset = decode(Path("data/raw"))
    dataset.save(data / "decoded")
    print(f"{len(dataset.images):,} images in {len(dataset.classes)} classes.")
    print(*dataset.notes, sep="\n")
