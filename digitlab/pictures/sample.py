"""A first look at some of a source's pictures: what kind they are, and which labels they bear out.

A label is borne out if pictures tend to have the same one as their nearest neighbour.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from digitlab.pictures.batch import on_all_cores
from digitlab.pictures.fitting import as_it_stands, fit
from digitlab.pictures.handwriting import characters_in, is_handwriting, signs_of_writing
from digitlab.pictures.ink import dark_on_light, lone_character
from digitlab.pictures.opening import SOURCE_SIDE, PictureError, open_picture
from digitlab.pictures.raster import Grey, resized, scaled
from digitlab.records.image_format import MNIST_FORMAT

COARSE = 10  # Pictures are compared at so many pixels a side.
COLOURED = 24  # A pixel has a colour if its channels differ by more levels than this.
COLOUR_STEP = 40  # Colours are rounded to this, so that a faint cast of the light does not count.
SURE = 4  # Agreement counts from so many standard deviations above chance.
WEAK = 0.15  # Handwritten characters agree more than this, even in a poor photo.
CLEAR_LEAD = 0.4  # No mere writer leads the characters by this much.
NEARLY = 0.8  # With this fraction of a rival's agreement, a label is about as good.

Labels = NDArray[np.str_]
Mask = NDArray[np.bool_]


class Glance(NamedTuple):
    """What is kept of one picture."""

    size: tuple[float, float]  # its height and width in its file
    is_coloured: bool
    signs: tuple[bool, bool] | None  # of writing, unless it is blank
    characters: int
    as_writing: Grey
    as_picture: Grey
    colours: Grey  # of its paper and of its ink


@dataclass(frozen=True)
class Sample:
    rows: list[int]  # the pictures' positions in the source
    glances: list[Glance]

    @classmethod
    def of(cls, rows: list[int], contents: Iterable[bytes]) -> Self:
        """A picture that cannot be opened is passed over here, and named when all are loaded."""
        glances = on_all_cores(_glance, contents, len(rows))
        opened = {row: each for row, each in zip(rows, glances, strict=True) if each}
        return cls(list(opened), list(opened.values()))

    @property
    def is_handwriting(self) -> bool:
        return is_handwriting([each.signs for each in self.glances if each.signs])

    @property
    def is_coloured(self) -> bool:
        return any(each.is_coloured for each in self.glances)

    def agreement(self, feature: str, labels: Labels, among: Mask | None = None) -> float:
        """Return how often nearest neighbours share a label, from 0 for chance to 1 for always.

        `among` marks the pairs that may be neighbours. Without it, an unsure result counts as 0.
        """
        points = np.array([getattr(each, feature).ravel() for each in self.glances], float)
        points += np.random.default_rng(0).normal(0, 0.01, points.shape)  # This breaks ties.
        distances = np.square(points).sum(axis=1) - 2 * points @ points.T
        allowed = ~np.eye(len(points), dtype=bool)
        if among is not None:
            allowed &= among
        is_same = self._pairs(labels) & allowed
        nearest = np.where(allowed, distances, np.inf).argmin(axis=1)
        chance = is_same.sum(axis=1) / allowed.sum(axis=1).clip(min=1)
        excess = is_same[np.arange(len(points)), nearest].sum() - chance.sum()
        if among is None and excess < SURE * np.sqrt(np.sum(chance * (1 - chance))):
            return 0
        return float(excess / max(1, np.sum(1 - chance[allowed.any(axis=1)])))

    def speak_against(self, labels: Labels, rival: Labels) -> bool:
        """Return whether the pictures follow the rival labels, and have little to do with these."""
        if not self.rows:
            return False
        look = "as_writing" if self.is_handwriting else "as_picture"
        by_shape = self.agreement(look, rival)
        theirs = max(by_shape, self.agreement("colours", rival))
        if self.agreement(look, labels) >= NEARLY * theirs:
            return False

        # The rival may be the writer, whose hand must neither cause nor hide an agreement. So a 7
        # is sought among other writers' pictures, unless hardly any of those is a 7.
        together = self._pairs(rival)
        is_crossed = np.any(self._pairs(labels) & ~together, axis=1).mean() > 0.5
        ours = self.agreement(look, labels, ~together if is_crossed else together)
        has_clear_lead = self.is_handwriting and by_shape - ours > CLEAR_LEAD
        return has_clear_lead or ours < min(WEAK, theirs / 3)

    def _pairs(self, labels: Labels) -> Mask:
        """Mark the pairs of pictures that have the same label."""
        return np.asarray(np.equal.outer(labels[self.rows], labels[self.rows]))


def _glance(content: bytes) -> Glance | None:
    try:
        picture = open_picture(content, SOURCE_SIDE, color=True)
    except PictureError:
        return None
    grey = picture.grey
    rgb = scaled(picture.pixels, min(1, 200 / max(grey.shape)))
    ink, _ = lone_character(dark_on_light(grey))
    writing = as_it_stands(grey, MNIST_FORMAT)
    if writing is None:
        writing = fit(ink, MNIST_FORMAT)

    pixels = rgb.reshape(-1, 3)
    paper = np.median(pixels, axis=0)
    contrast = np.abs(pixels - paper).sum(axis=1)
    colours = np.array([paper, pixels[contrast >= contrast.max() / 2].mean(axis=0)])
    return Glance(
        size=(grey.shape[0] * picture.reduction, grey.shape[1] * picture.reduction),
        is_coloured=bool(np.ptp(pixels, axis=1).max() > COLOURED),
        signs=signs_of_writing(grey) if np.ptp(grey) else None,
        characters=characters_in(ink),
        as_writing=resized(writing.astype(np.float32), COARSE, COARSE),
        as_picture=resized(rgb, COARSE, COARSE),
        colours=np.rint((colours - colours.mean(axis=1, keepdims=True)) / COLOUR_STEP),
    )
