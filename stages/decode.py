"""Turn the source's files into arrays of images and labels."""

from digitlab.sources.decode import decode
from digitlab.support.errors import exit_on_error
from digitlab.support.files import staged
from stages import BETWEEN

with exit_on_error(), staged(BETWEEN) as between:
    dataset = decode(BETWEEN / "source.zip")
    dataset.save(between / "decoded")
    print(f"{len(dataset.images):,} images in {len(dataset.classes)} classes.")
    print(*dataset.notes, sep="\n")
