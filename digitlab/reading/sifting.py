"""Deciding which of a page's chosen candidates to report, by their neighbours on the line."""

from statistics import fmean, median

import numpy as np

from digitlab.pictures.cleaning import Page
from digitlab.reading.choosing import Judged
from digitlab.reading.judge import LETTER, NOTHING
from digitlab.reading.layout import find_runs

LIKELY = 0.5
HOPELESS = 0.98  # what is less likely than this to be nothing may still count by its size
SIZED = 0.03  # a factor on the odds of being nothing, for a mark of a character's size
SHORT, TALL = 0.55, 1.5  # that lies between these shares of its neighbours' height...
LARGE = 0.2  # ...or if it has none, over this share of the page's, and off its edges
SMALL_PRINT = 0.3  # a run under this share of the page's usual height is left out
WORD = 0.4  # a run with this share of letters


def sift(chosen: list[Judged], page: Page) -> list[Judged]:
    """Leave out commas and crumbs, and where there are numbers, words, scraps and small print."""
    chosen = [each for each in chosen if each.kinds[NOTHING] < HOPELESS]
    runs = [[chosen[n] for n in run] for run in find_runs([c.candidate.box for c in chosen])]
    weighed = ((_weighed(run, n, page, len(chosen)) for n in range(len(run))) for run in runs)
    runs = [[each for each in run if each and each.kinds[NOTHING] < LIKELY] for run in weighed]
    runs = [run for run in runs if run and _is_number(run)] or [run for run in runs if run]
    heights = np.sort([each.candidate.box.height for run in runs for each in run])
    areas = np.square(heights).cumsum()
    usual = heights[np.searchsorted(areas, areas[-1] / 2)] if runs else 0
    return [each for run in runs if _height(run) >= SMALL_PRINT * usual for each in run]


def _weighed(run: list[Judged], position: int, page: Page, marks: int) -> Judged | None:
    """The judge sees every mark at one size, and so a 1, a comma and a slip of the pen alike."""
    mark, near = run[position], run[max(position - 2, 0) : position] + run[position + 1 :][:2]
    box, (height, width) = mark.candidate.box, page.ink.shape
    at_side = box.left == 0 or box.right == width
    if clear := [each for each in near if each.clarity > LIKELY]:
        usual, plain = _height(clear), mark.clarity > LIKELY
        if box.length < SHORT * usual:
            return mark if plain and mark.kinds.argmax() != 1 else None
        if at_side and box.width < SHORT * usual:  # part of what was cropped away
            return mark if plain else None
        sized = SHORT < box.height / usual < TALL
    else:
        inside = not at_side and box.top > 0 and box.bottom < height
        sized = inside and box.height > max(LARGE * height, box.width) and marks == len(run)
    kinds = mark.kinds.copy()
    kinds[NOTHING] *= SIZED if sized else 1
    return Judged(mark.candidate, kinds / kinds.sum())


def _height(marks: list[Judged]) -> float:
    return median(each.candidate.box.height for each in marks)


def _is_number(run: list[Judged]) -> bool:
    letters = fmean(each.kinds[LETTER] for each in run)
    return letters < WORD and any(each.kinds[:LETTER].sum() > LIKELY for each in run)
