"""Deciding which of a page's chosen candidates to report, by their neighbours on the line."""

from itertools import pairwise
from math import inf
from statistics import fmean, median

import numpy as np

from digitlab.pictures.cleaning import Page
from digitlab.pictures.raster import Box
from digitlab.reading.choosing import Judged
from digitlab.reading.judge import LETTER, NOTHING
from digitlab.reading.layout import find_runs
from digitlab.reading.punctuation import sign_of

LIKELY = 0.5
HOPELESS = 0.98  # what is less likely than this to be nothing may still count by its size
SIZED = 0.03  # a factor on the odds of being nothing, for a mark of a character's size
SHORT, TALL = 0.55, 1.5  # that lies between these shares of its neighbours' height...
LARGE = 0.2  # ...or if it has none, over this share of the page's, and off its edges
DIM_REACH, EDGE_REACH = 0.5, 1  # a streak so near to a digit, in its heights, may be a 1
TOWERING, MARGIN = (2.5, 15), 0.2  # times the digits' height; a share of the page's width
FEWEST_DIGITS = 3  # that it takes to tell that height
SMALL_PRINT = 0.3  # a run under this share of the page's usual height is left out...
TINY_PRINT = 0.15  # ...or under this one, if it is plainly a number
WORD, SHORTEST_WORD = 0.4, 3  # a word has this share of letters, and so many characters
WORD_GAP = 0.25  # as a share of the run's height, beyond its usual gap


def sift(chosen: list[Judged], page: Page) -> list[Judged]:
    """Leave out commas and crumbs, and where there are numbers, words, scraps and small print."""
    chosen = [each for each in chosen if each.kinds[NOTHING] < HOPELESS]
    chosen = _without_streaks(_without_margins(chosen, page), page)
    runs = [[chosen[n] for n in run] for run in find_runs([c.candidate.box for c in chosen])]
    weighed = ((_weighed(run, n, page, len(chosen)) for n in range(len(run))) for run in runs)
    runs = [[each for each in run if each and each.kinds[NOTHING] < LIKELY] for run in weighed]
    runs = [run for run in runs if run]
    runs = [run for run in map(_without_words, runs) if run and _is_number(run)] or runs
    heights = np.sort([each.candidate.box.height for run in runs for each in run])
    areas = np.square(heights).cumsum()
    usual = heights[np.searchsorted(areas, areas[-1] / 2)] if runs else 0
    return [each for run in runs if _height(run) >= _least(run) * usual for each in run]


def _without_margins(chosen: list[Judged], page: Page) -> list[Judged]:
    """A sheet's edge or margin looks like a 1 too, but towers over the writing beside it."""
    plain, width = [each for each in chosen if each.is_plain], int(page.ink.shape[1])
    if len(plain) < FEWEST_DIGITS:
        return chosen
    least, most = (times * _height(plain) for times in TOWERING)

    def is_margin(box: Box) -> bool:
        return least < box.height < most and min(box.left, width - box.right) < MARGIN * width

    return [each for each in chosen if each.is_plain or not is_margin(each.candidate.box)]


def _without_streaks(chosen: list[Judged], page: Page) -> list[Judged]:
    """A table's grain, or a sliver of it at the picture's edge, looks like a 1 but stands aloof."""

    def is_dim(mark: Judged) -> bool:
        return page.dim is not None and bool(page.dim[mark.candidate.box.slices].any())

    dim_is_paper = any(each.is_plain and is_dim(each) for each in chosen)

    def reach(mark: Judged) -> float:
        if mark.is_plain:
            return inf
        if is_dim(mark) and not dim_is_paper:
            return DIM_REACH
        return EDGE_REACH if mark.candidate.box.is_at_edge(*page.ink.shape) else inf

    pairs = [(each, reach(each)) for each in chosen]
    digits = [each.candidate.box for each, most in pairs if most == inf and _is_digit(each)]
    return [
        each
        for each, most in pairs
        if most == inf
        or not digits
        or any(each.candidate.box.gap(other) < most * other.height for other in digits)
    ]


def _weighed(run: list[Judged], position: int, page: Page, marks: int) -> Judged | None:
    """The judge sees every mark at one size, and so a 1, a comma and a slip of the pen alike."""
    mark, near = run[position], run[max(position - 2, 0) : position] + run[position + 1 :][:2]
    box, (height, width) = mark.candidate.box, page.ink.shape
    at_side = box.left == 0 or box.right == width
    if clear := [each for each in near if each.clarity > LIKELY]:
        usual, is_clear = _height(clear), mark.clarity > LIKELY
        if sign_of(box, [each.candidate.box for each in clear], page) == ",":
            return None
        if box.length < SHORT * usual:
            return mark if is_clear and mark.kinds.argmax() != 1 else None
        if at_side and box.width < SHORT * usual:  # part of what was cropped away
            return mark if is_clear else None
        sized = SHORT < box.height / usual < TALL
    else:
        inside = not box.is_at_edge(height, width)
        sized = inside and box.height > max(LARGE * height, box.width) and marks == len(run)
    kinds = mark.kinds.copy()
    kinds[NOTHING] *= SIZED if sized else 1
    return Judged(mark.candidate, kinds / kinds.sum())


def _least(run: list[Judged]) -> float:
    return TINY_PRINT if sum(each.is_plain for each in run) > len(run) / 2 else SMALL_PRINT


def _height(marks: list[Judged]) -> float:
    return median(each.candidate.box.height for each in marks)


def _without_words(run: list[Judged]) -> list[Judged]:
    gaps = [b.candidate.box.left - a.candidate.box.right for a, b in pairwise(run)]
    wide = median(gaps or [0]) + WORD_GAP * _height(run)
    starts = [0, *(number for number, gap in enumerate(gaps, 1) if gap > wide), len(run)]
    parts = (run[start:end] for start, end in pairwise(starts))
    kept = (part for part in parts if len(part) < SHORTEST_WORD or _letters(part) < WORD)
    return [each for part in kept for each in part]


def _letters(run: list[Judged]) -> float:
    return fmean(each.kinds[LETTER] for each in run)


def _is_digit(mark: Judged) -> bool:
    return bool(mark.kinds[:LETTER].sum() > LIKELY)


def _is_number(run: list[Judged]) -> bool:
    return _letters(run) < WORD and any(map(_is_digit, run))
