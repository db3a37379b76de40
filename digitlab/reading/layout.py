"""Putting characters in reading order: runs of neighbours, lines of runs, and spaces."""

from itertools import pairwise
from statistics import median

import numpy as np

from digitlab.pictures.raster import Box

# All of these are shares of the characters' height.
OVERLAP = 0.3  # neighbours share at least so much of it
REACH = 2.5  # and stand no further apart
SAME_LINE = 0.6  # how far apart the middles of two runs on one line may be
NARROWEST = 0.5  # a 1 is given this much room
SPACE, WIDER = 0.8, 0.6  # a space is this wide, and so much wider than the usual gap...
SPACE_RATIO = 2  # ...and so many times as wide
LEVEL = 3  # the weight of the guess that lines are level, against what the runs show

Run = list[int]  # positions in a list of boxes, from left to right


def find_runs(boxes: list[Box]) -> list[Run]:
    """Chain each character to its nearest neighbour on the left that has no other."""
    runs: list[Run] = []
    for number in sorted(range(len(boxes)), key=lambda n: boxes[n].left + boxes[n].right):
        box = boxes[number]
        options = [run for run in runs if _are_neighbours(boxes[run[-1]], box)]
        if options:
            min(options, key=lambda run: _distance(boxes[run[-1]], box)).append(number)
        else:
            runs.append([number])
    return runs


def _are_neighbours(left: Box, right: Box) -> bool:
    shorter, taller = sorted([left.height, right.height])
    shared = min(left.bottom, right.bottom) - max(left.top, right.top)
    return shared >= OVERLAP * shorter and right.left - left.right <= REACH * taller


def _distance(left: Box, right: Box) -> float:
    return right.left - left.right + abs(left.top + left.bottom - right.top - right.bottom)


def find_lines(boxes: list[Box]) -> list[Run]:
    """From the top down. They may slant, if all do so alike."""
    runs = find_runs(boxes)
    if len(runs) < 2:
        return runs
    middles = np.array([(box.left + box.right, box.top + box.bottom) for box in boxes]) / 2
    x, y = np.vstack([middles[run] - middles[run].mean(axis=0) for run in runs]).T
    slope = x @ y / (x @ x + LEVEL * median(box.height for box in boxes) ** 2)
    depths = middles @ [-slope, 1]

    lines: list[Run] = []
    for run in sorted(runs, key=lambda run: depths[run].mean()):
        height = median(boxes[number].height for number in run)
        if lines and depths[run].mean() - depths[lines[-1]].mean() < SAME_LINE * height:
            lines[-1] += run
        else:
            lines.append(run)
    return [sorted(line, key=lambda number: middles[number, 0]) for line in lines]


def find_spaces(boxes: list[Box], lines: list[Run]) -> set[int]:
    """The characters that a space comes before."""
    gaps = {}
    for line in lines:
        height = median(boxes[number].height for number in line)
        for a, b in pairwise(line):
            room = sum(max(0, NARROWEST - boxes[number].width / height) for number in (a, b)) / 2
            gaps[b] = (boxes[b].left - boxes[a].right) / height - room
    usual = sorted(gaps.values())[(len(gaps) - 1) // 2] if gaps else 0
    widest = REACH if usual > REACH else max(SPACE, usual + WIDER, SPACE_RATIO * usual)
    return {number for number, gap in gaps.items() if gap > widest}
