"""Cleaning a page: telling ink from paper, shadows, patterns and ruling."""

from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from digitlab.pictures.pen import WINDOW, Pen
from digitlab.pictures.raster import (
    Box,
    Grey,
    Mask,
    bounds,
    closed,
    dilated,
    opened,
    quantiles,
    resized,
    scaled,
)
from digitlab.pictures.ruling import find_ruling
from digitlab.support.form import pen_width

WORKING_PEN = 10  # pictures are reduced until their pen is at most so wide, in pixels...
SHORTEST_SIDE = 96  # ...or their longer side is this short
PAPER_SPAN = 2.2  # anything dark that is wider than so many pens is shade on the paper
DEEPEST_SHADE = 0.4  # as a share of the paper's usual light; darker is the table under it
DIM, GRAIN = 0.55, 12  # below this share, a mark must be so many times those around it
PADDING = 0.12  # what differs from a plain border by this share of the range is within it
SMALLEST_CROP, SEAM = 0.2, 2  # a share of the picture's length; pixels where the two may mix

# Ink is measured by the share of the paper's light that it takes away.
FAINTEST, PLAINEST = 0.02, 0.2  # noise can set the least ink only between these
NOISE_FLOOR = 3  # standard deviations
# These are shares of the page's usual ink.
RULING, STROKE, DARKEST_PART = 0.2, 0.25, 0.42
STROKE_EDGE = 0.47  # as a share of the darkest ink nearby


class Cleaning(NamedTuple):
    """No one way suits all pictures, so a reader may try several."""

    blur: float = 0.6  # in pixels, against noise and fine patterns
    strictness: float = 1  # a factor on the thresholds for ink
    ruling: bool = True  # whether to rub that out
    other_ink: bool = False  # whether to take the less likely of dark and light
    wider: float = 1  # a factor on the pen's width


CLEANINGS = (
    Cleaning(),
    Cleaning(blur=1.1, strictness=1.3),
    Cleaning(blur=0.8, strictness=0.55),
    Cleaning(ruling=False, wider=2),
    Cleaning(ruling=False, other_ink=True),
)


@dataclass(frozen=True)
class Page:
    ink: Grey  # from 0 for paper to 1 in the middle of any stroke, faint or bold
    marks: Grey  # all that is darker than the paper, ruling too, from 0 to 1
    pen: float  # the strokes' usual width, in pixels
    scale: float  # these pixels for each of the picture's, along a side
    dim: Mask | None = None  # where the paper is far darker than elsewhere
    faint: float = 0  # strokes that were too faint to keep, for each pixel of those that were kept

    @property
    def strokes(self) -> Mask:
        return self.ink > 0


def as_page(image: NDArray[np.uint8]) -> Page:
    marks = np.divide(image, image.max(), dtype=np.float32)
    ink = np.minimum(1.5 * marks - 0.35, 1) * (marks > STROKE_EDGE)
    return Page(ink, marks, pen_width(ink > 0), 1)


def unpadded(grey: Grey) -> Grey:
    """If this is a crop within a plain, light border, make that border the crop's own paper."""
    step = PADDING * np.ptp(grey)
    differs = grey < grey[0, 0] - step
    box = bounds(differs)
    if min(box.width, box.height) < SMALLEST_CROP * max(grey.shape) + 2 * SEAM:
        return grey
    inside = Box(box.left + SEAM, box.top + SEAM, box.right - SEAM, box.bottom - SEAM).slices
    darkest, paper = quantiles(grey[inside], 0, 0.5)
    if not (differs[inside].all() and darkest + step < paper < grey[0, 0]):
        return grey
    filled = np.full_like(grey, paper)
    filled[inside] = grey[inside]
    return filled


def clean(grey: Grey, pens: list[Pen], how: Cleaning) -> Page:
    pen = pens[how.other_ink]
    width = pen.width * how.wider
    scale = min(1, max(WORKING_PEN / width, SHORTEST_SIDE / max(grey.shape)))
    grey = scaled(grey, scale)
    grey = grey.max() + grey.min() - grey if pen.light else grey
    grey = np.asarray(cv2.GaussianBlur(grey, (0, 0), how.blur), np.float32)

    share, noise, dim = _ink_share(grey, round(PAPER_SPAN * width * scale))
    floor = min(max(FAINTEST, NOISE_FLOOR * noise * how.strictness), PLAINEST)
    level = _usual_ink(share, floor)
    marks = share
    if how.ruling and (ruling := find_ruling(share, max(floor, RULING * level))) is not None:
        share = share * ~ruling
        level = _usual_ink(share, floor)

    # Judging each stroke by its own darkest ink keeps a pencil beside print, and trims off any
    # fainter lines where they meet it.
    nearby = np.maximum(dilated(share, WINDOW, WINDOW), floor)
    least = max(floor, STROKE * level * how.strictness)
    strokes = share > np.maximum(STROKE_EDGE * how.strictness**0.5 * nearby, least)
    count, labels = cv2.connectedComponents(strokes.view(np.uint8))
    kept, dark = np.zeros(count, bool), least * DARKEST_PART / STROKE
    kept[labels[strokes & (share > dark)]] = True
    strokes, found = kept.take(labels), strokes
    aloof = found & ~dilated(marks > dark, WINDOW, WINDOW)  # and not the fringe of a line
    faint = float(np.count_nonzero(aloof) / (np.count_nonzero(strokes) or 1))
    ink = np.minimum(1.5 * share / nearby - 0.35, 1) * strokes
    return Page(ink, (marks / level).clip(0, 1), pen_width(strokes), scale, dim, faint)


def _ink_share(grey: Grey, span: int) -> tuple[Grey, float, Mask]:
    """The share of the paper's light that each pixel takes away, its noise, and where it is dim."""
    paper = closed(grey, span, span)
    usual, brightest = quantiles(paper, 0.6, 1)
    share = np.divide(paper - grey, np.maximum(paper, 0.3 * brightest + 1), dtype=np.float32)
    # Even in a tight crop, the lightest third is paper. For normal noise, these two lie 1.28 and
    # 0.52 standard deviations below its mean.
    lightest, light = quantiles(share, 0.1, 0.3)
    noise = (light - lightest) / 0.76
    share -= light + 0.52 * noise
    if (dim := paper < DIM * usual).any():  # in shade, or else a table with its grain
        dim = opened(dim, span, span)  # and not a blot of ink
        share[dim & (share < GRAIN * (_local_median(share, span) - noise))] = 0
    return np.asarray(share * (paper >= DEEPEST_SHADE * usual), np.float32), noise, dim


def _local_median(share: Grey, span: int) -> Grey:
    """Over several spans. It also counts beside what is busy, so as to reach that part's rim."""
    step = max(1, span // 3)
    samples = (255 * share[::step, ::step].clip(0, 1)).astype(np.uint8)
    medians = dilated(cv2.medianBlur(samples, 15), 7, 7)
    return resized(np.divide(medians, 255, dtype=np.float32), *share.shape)


def _usual_ink(share: Grey, floor: float) -> float:
    """The ink in the middle of a usual stroke."""
    inked = share[share > max(floor, share.max() / 4)]
    return quantiles(inked, 0.8)[0] if len(inked) else 4 * floor
