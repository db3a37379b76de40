"""Deciding which of a page's chosen candidates to report, by their neighbours on the line."""

from statistics import fmean, median

import numpy as np

from digitlab.reading.choosing import Judged
from digitlab.reading.judge import LETTER, NOTHING
from digitlab.reading.layout import find_runs

LIKELY = 0.5
HOPELESS = 0.97  # what is less likely than this to be nothing counts, if it lines up with others
SHORT, TALL = 0.55, 1.5  # shares of its neighbours' height between which it does
SMALL_PRINT = 0.3  # a run under this share of the page's usual height is left out
WORD = 0.4  # a run with this share of letters


def sift(chosen: list[Judged]) -> list[Judged]:
    """Leave out commas and crumbs, and where there are numbers, words, scraps and small print."""
    chosen = [each for each in chosen if each.kinds[NOTHING] < HOPELESS]
    runs = [[chosen[n] for n in run] for run in find_runs([c.candidate.box for c in chosen])]
    runs = [kept for run in runs if (kept := [c for n, c in enumerate(run) if _belongs(run, n)])]
    runs = [run for run in runs if _is_number(run)] or runs
    heights = np.sort([each.candidate.box.height for run in runs for each in run])
    areas = np.square(heights).cumsum()
    usual = heights[np.searchsorted(areas, areas[-1] / 2)] if runs else 0
    large = (
        run for run in runs if median(c.candidate.box.height for c in run) >= SMALL_PRINT * usual
    )
    return [each for run in large for each in run]


def _belongs(run: list[Judged], position: int) -> bool:
    mark, near = run[position], run[max(position - 2, 0) : position] + run[position + 1 :][:2]
    heights = [each.candidate.box.height for each in near if each.clarity > LIKELY]
    if not heights:
        return bool(mark.kinds[NOTHING] < LIKELY)
    share = mark.candidate.box.height / median(heights)
    if share < SHORT:  # a comma looks just like a 1
        return bool(mark.clarity > LIKELY and mark.kinds.argmax() != 1)
    return bool(mark.kinds[NOTHING] < LIKELY or share < TALL)


def _is_number(run: list[Judged]) -> bool:
    letters = fmean(each.kinds[LETTER] for each in run)
    return letters < WORD and any(each.kinds[:LETTER].sum() > LIKELY for each in run)
