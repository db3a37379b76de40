"""What a table's numbers mean: their range, and whether ink is dark or bright."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from digitlab.sources.parts import Part
from digitlab.sources.source import About, setting
from digitlab.support.errors import DigitlabError
from digitlab.support.form import Levels, apply_levels

SAMPLE = 2000  # images on which the ink is judged
STRAY = 0.001  # when no more images than this share break a rule, those are mistakes
OTHER_SCALE = 4  # a part whose range is so many times wider or narrower has another scale


def find_levels(training: list[Part], about: About, notes: list[str]) -> Levels:
    low, high = about.levels or _usual_range(training)
    emnist = training[0].name.lower().rsplit("/", 1)[-1].startswith("emnist")
    transposed = emnist if about.transposed is None else about.transposed
    levels = Levels(low=float(low), high=float(high), dark=False, transposed=transposed)

    sample = apply_levels(training[0].images[:: max(1, len(training[0].images) // SAMPLE)], levels)
    levels["dark"] = about.ink == "dark" if about.ink else paper_is_bright(sample)
    notes.append(
        f"Pixels run from {low:g} to {high:g}, and ink is {'dark' if levels['dark'] else 'bright'}."
        + (" The images are transposed." if transposed else "")
    )
    return levels


def paper_is_bright(images: NDArray[np.uint8]) -> bool:
    rim = np.concatenate([images[:, [0, -1]], images[:, :, [0, -1]].swapaxes(1, 2)], axis=2)
    return bool(np.median(images) > 127 and rim.mean() > images.mean())


def scaled(part: Part, levels: Levels, about: About) -> NDArray[np.uint8]:
    """A part's images as bright ink from 0 to 255, provided that it is on the training scale."""
    low, high = _extremes(part)
    span = (high - low) / (levels["high"] - levels["low"])
    if not about.levels and span and not 1 / OTHER_SCALE < span < OTHER_SCALE:
        raise DigitlabError(
            f"the pixels of {part.name} run from {low:g} to {high:g}, and the training images' "
            f"from {levels['low']:g} to {levels['high']:g}. Save all parts on one scale."
        )
    return apply_levels(part.images, levels)


def _extremes(part: Part) -> tuple[float, float]:
    low, high = float(part.images.min()), float(part.images.max())
    if not np.isfinite(low + high):
        _refuse(part, ~np.isfinite(part.images), "is not a number.")
    return low, high


def _usual_range(parts: list[Part]) -> tuple[float, float]:
    """0 to 255 or 0 to 1 where the pixels fit those, and otherwise their own extremes."""
    lows, highs = zip(*map(_extremes, parts), strict=True)
    low, high = min(lows), max(highs)
    for part in (part for part in parts if part.images.dtype != np.uint8 and high > 127):
        first = part.images[:SAMPLE]
        if _are_bytes(first).all(axis=(1, 2)).mean() > 0.9:
            odd = ~_are_bytes(part.images)
            if 0 < odd.any(axis=(1, 2)).sum() <= max(1, STRAY * len(odd)):
                advice = "If that is no mistake:" + setting(f"levels: [{low:g}, {high:g}]")
                _refuse(
                    part, odd, f"is not a whole number from 0 to 255, as all others are. {advice}"
                )
    if low == high:
        raise DigitlabError(f"every pixel of {parts[0].name} is {low:g}.")
    return next(((0, top) for top in (1, 255) if low >= 0 and top / 2 < high <= top), (low, high))


def _are_bytes(values: NDArray[Any]) -> NDArray[np.bool_]:
    return np.asarray((values >= 0) & (values <= 255) & (values == np.floor(values)))


def _refuse(part: Part, odd: NDArray[np.bool_], problem: str) -> None:
    image, row, column = np.unravel_index(odd.argmax(), odd.shape)
    pixel = row * odd.shape[2] + column
    raise DigitlabError(
        f"{part.place(int(image))}: pixel {pixel} is {part.images[image, row, column]:g}, "
        f"which {problem}"
    )
