"""Turn the source's files into arrays of images and labels."""

from digitlab.sources.decode import decode
from stages import BETWEEN, stage

with stage() as between:
    dataset = decode(BETWEEN / "source.zip")
    dataset.save(between / "decoded")
    print(f"{len(dataset.images):,} images in {len(dataset.classes)} classes.")
    print(*dataset.notes, sep="\n")
