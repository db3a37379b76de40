"""Telling ink from paper, whatever the light."""

from collections.abc import Iterable

import numpy as np
from PIL import Image
from scipy import ndimage

from digitlab.pictures.opening import Grey
from digitlab.pictures.quick import median, padded, percentiles
from digitlab.support.form import pen_width

THIN_PEN, MOST_INK = 0.1, 0.28  # shares of a picture's length, and of its area


def resized(image: Grey, shape: Iterable[float], smoothly: bool = True) -> Grey:
    height, width = (max(1, round(side)) for side in shape)
    method = Image.Resampling.BILINEAR if smoothly else Image.Resampling.BOX
    return np.asarray(Image.fromarray(image).resize((width, height), method))


def _corner(grey: Grey) -> float:
    """The grey level of a typical corner."""
    return float(sum(sorted([grey[0, 0], grey[0, -1], grey[-1, 0], grey[-1, -1]])[1:3]) / 2)


def _middle(grey: Grey) -> Grey:
    top, left = (side // 5 for side in grey.shape)
    return grey[top : len(grey) - top, left : grey.shape[1] - left]


def without_padding(grey: Grey) -> Grey:
    """Cut off any flat margin that surrounds a sheet of another shade."""
    distance = np.abs(grey - _corner(grey))
    differs = distance > 8
    if not differs.any() or np.sum(distance <= 1.5) <= np.sum(~differs) / 2:  # no flat margin
        return grey
    across, down = differs.sum(axis=1), differs.sum(axis=0)
    rows, columns = np.flatnonzero(across > across.max() / 2), np.flatnonzero(down > down.max() / 2)
    box = slice(rows[0], rows[-1] + 1), slice(columns[0], columns[-1] + 1)
    blur = 1 + max(grey.shape) // 100  # the step from margin to sheet may be this wide
    sheet = grey[box][blur:-blur, blur:-blur]
    if min(sheet.shape) < max(6, max(sheet.shape) / 6) or differs[box].mean() < 0.9:
        return grey
    if differs[box].size > 0.95 * grey.size or differs[box].sum() < 0.9 * differs.sum():
        return grey
    # A fat, straight stroke is a filled rectangle too, but has nothing written on it.
    return without_padding(sheet) if np.ptp(_middle(sheet)) > 20 else grey


def without_table(grey: Grey) -> Grey:
    """Cut a small, light sheet out of dark surroundings, or it would pass for a blot of ink."""
    halfway = (grey.min() + grey.max()) / 2
    if _corner(grey) >= halfway or min(grey.shape) < 100 or np.mean(_middle(grey) > halfway) > 0.7:
        return grey
    patches, _ = ndimage.label(grey > halfway)
    sheet = patches == 1 + np.bincount(patches.ravel())[1:].argmax()
    [box] = ndimage.find_objects(sheet.view(np.uint8))
    short, long = sorted(sheet[box].shape)
    solid = sheet[box].mean() > 0.75 and short > max(long / 2, min(grey.shape) / 6)
    return grey[box] if solid and not sheet[[0, -1]].any() else grey


def dark_on_light(grey: Grey) -> Grey:
    """Invert the picture if its marks are lighter than their surroundings."""
    # Light ink needs dark corners, and a background in the middle that is near the darkest tone.
    darkest, lightest = grey.min(), grey.max()
    if _corner(grey) >= lightest - 0.1 * (lightest - darkest):
        return grey
    if percentiles(_middle(grey), 30)[0] > (darkest + lightest) / 2:
        return grey
    scale = 16 / max(grey.shape)
    small = resized(grey, (max(3, side * scale) for side in grey.shape))
    around = resized(ndimage.median_filter(small, 11, mode="mirror"), grey.shape)
    span = max(grey.shape) // 3 + 1
    darker = np.minimum(around, ndimage.grey_closing(grey, span)) - grey
    lighter = grey - np.maximum(around, ndimage.grey_opening(grey, span))
    dark, light = (np.square(np.square(marks.clip(min=0))).sum() for marks in (darker, lighter))
    return lightest + darkest - grey if light > 1.5 * dark else grey


def ink_share(grey: Grey, span: int, up_to_edges: bool) -> tuple[Grey, float]:
    """How much of the paper's light each pixel takes away, and how much of that is mere noise.

    Closing paints over dark marks narrower than `span` and keeps wide ones, so it shows the bare,
    shaded paper. Unless `up_to_edges` is set, a dark edge is taken for the start of a wide shadow.
    """
    margin = 0 if up_to_edges else span // 2
    paper = ndimage.grey_closing(padded(grey, margin, edge=True), span)
    paper = paper[margin:, margin:][: len(grey), : grey.shape[1]]
    share = (paper - grey) / np.maximum(paper, 0.3 * paper.max() + 1)
    # Even in a tight crop, the lightest third is paper. For normal noise, these two lie 1.28 and
    # 0.52 standard deviations below its mean.
    lightest, light = percentiles(share[::2, ::2], 10, 30)
    noise = min(float(light - lightest) / 0.76, 0.1)
    on_paper = paper >= 0.55 * median(_middle(paper))  # and not on the table under it
    return np.asarray((share - (light + 0.52 * noise)) * on_paper, np.float32), noise


def is_marks_on_paper(grey: Grey) -> bool:
    """Whether this may be writing. Other things are busy, and also hold large, sharp shapes."""
    grey = dark_on_light(without_padding(grey))
    paper = ndimage.grey_closing(grey, max(grey.shape) // 4 + 1)
    marks = paper - grey - np.median(paper - grey)
    coarse = resized(paper, (24, 24), smoothly=False)
    sharpest = max(np.abs(np.diff(coarse, axis=axis)).max() for axis in (0, 1))
    return bool(np.mean(marks > marks.max() / 4) < 0.1 or sharpest < 0.14 * marks.max())


def has_thin_strokes(grey: Grey) -> bool:
    """Whether the darker tones form thin lines, as writing does even in a crop or on a pattern."""
    grey = dark_on_light(grey)
    ink = grey < (grey.min() + percentiles(grey, 80)[0]) / 2
    return bool(pen_width(ink) < THIN_PEN * max(grey.shape) and ink.mean() < MOST_INK)
