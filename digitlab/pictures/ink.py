"""Telling ink from paper, whatever the light."""

from collections.abc import Iterable

import numpy as np
from PIL import Image
from scipy import ndimage

from digitlab.pictures.opening import Grey


def resized(image: Grey, shape: Iterable[float], smoothly: bool = True) -> Grey:
    height, width = (max(1, round(side)) for side in shape)
    method = Image.Resampling.BILINEAR if smoothly else Image.Resampling.BOX
    return np.asarray(Image.fromarray(image).resize((width, height), method))


def without_padding(grey: Grey) -> Grey:
    """Cut off any flat margin that surrounds a sheet of another shade."""
    differs = np.abs(grey - np.median(grey[[0, 0, -1, -1], [0, -1, 0, -1]])) > 8
    if not differs.any():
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
    core = sheet[len(sheet) // 5 : -len(sheet) // 5, sheet.shape[1] // 5 : -sheet.shape[1] // 5]
    return without_padding(sheet) if np.ptp(core) > 20 else grey


def dark_on_light(grey: Grey) -> Grey:
    """Invert the picture if its marks are lighter than their surroundings."""
    scale = 16 / max(grey.shape)
    small = resized(grey, (max(3, side * scale) for side in grey.shape))
    around = resized(ndimage.median_filter(small, 11, mode="mirror"), grey.shape)
    span = max(grey.shape) // 3 + 1
    darker = np.minimum(around, ndimage.grey_closing(grey, span)) - grey
    lighter = grey - np.maximum(around, ndimage.grey_opening(grey, span))
    dark, light = (np.square(np.square(marks.clip(min=0))).sum() for marks in (darker, lighter))
    return grey.max() + grey.min() - grey if light > 1.5 * dark else grey


def ink_share(grey: Grey, span: int) -> Grey:
    """How much of the paper's light each pixel takes away, in marks narrower than `span`.

    Closing paints over narrow dark marks and keeps wide ones, so it shows the bare, shaded paper.
    """
    paper = ndimage.grey_closing(grey, span)
    share = (paper - grey) / np.maximum(paper, 0.3 * paper.max() + 1)
    return np.asarray(share - np.median(share[::2, ::2]), np.float32)


def grain(share: Grey) -> float:
    """The paper's noise. Only the light side of it is measured, which no ink can be part of."""
    return float(-np.percentile(share[::2, ::2], 16))
