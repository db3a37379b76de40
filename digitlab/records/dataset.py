"""A decoded data source."""

import hashlib
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from digitlab.records.image_format import ImageFormat
from digitlab.records.stored import Stored

ID_LETTERS = 12
# These are the parts of a source, and also the splits.
UNUSED, TRAIN, VALIDATION, TEST = -1, 0, 1, 2


@dataclass(frozen=True)
class Dataset(Stored):
    # These are (count, height, width) with 255 for ink, or (count, height, width, 3) for colour.
    """Each array has an entry for each image."""

    images: NDArray[np.uint8]
    labels: NDArray[np.int64]  # positions in `classes`
    indices: NDArray[np.int64]  # positions in the source's part
    ids: NDArray[np.uint64]
    originals: NDArray[np.int64]  # the row of the image that stands for each one's duplicates
    parts: NDArray[np.int8]  # TRAIN, VALIDATION or TEST, as the source itself says
    files: list[str]  # empty unless the images came from pictures
    classes: list[str]
    image_format: ImageFormat
    notes: list[str]  # the source's credit, and what decoding decided
    thumbnails: NDArray[np.uint8] | None = None  # the pictures as they were; if grey, 255 is black
    writers: NDArray[np.str_] | None = None  # if the source names them

    @property
    def as_given(self) -> NDArray[np.uint8]:
        """These are shown as the images' originals."""
        return self.images if self.thumbnails is None else self.thumbnails

    @property
    def is_original(self) -> NDArray[np.bool_]:
        return np.asarray(self.originals == np.arange(len(self.originals)))

    @property
    def for_test(self) -> NDArray[np.bool_]:
        return np.asarray(self.parts == TEST)


def image_id(pixels: NDArray[np.uint8]) -> int:
    """Return a hash of the pixels, which names an image in any source."""
    return int.from_bytes(hashlib.sha256(pixels.tobytes()).digest()[:7])


def short_ids(ids: NDArray[np.uint64]) -> NDArray[np.bytes_]:
    """Return six bytes of each id. That is enough for a model to know its training images by."""
    return ids.astype("<u8").view("S8").astype("S6")


def spell(ids: NDArray[np.uint64]) -> NDArray[np.str_]:
    """Write ids in letters alone, so that no spreadsheet takes one for a number."""
    letters = ids[:, None] // 26 ** np.arange(ID_LETTERS, dtype=np.uint64) % 26 + ord("a")
    return letters.astype(np.uint8).view(f"S{ID_LETTERS}")[:, 0].astype(str)
