"""Where the lines of text are on a page, and which way it lies."""

from typing import NamedTuple

import cv2
import numpy as np

from digitlab.pictures.raster import Box, Grey, Points, around, around_points
from digitlab.reading.ocr import detect

# The detector sees a page at up to three sizes. Each has about as many pixels as such a square.
SIZES = 112, 340, 1000
# A page gets a later size only if that enlarges it by no more than this factor.
MOST_ENLARGED = 1.8
# No side has more pixels than this, at any size.
LONGEST = 2048
# A picture gets a margin of this fraction of its shorter side.
MARGIN = 0.15
# A patch of more pixels' height is part of something that a smaller size shows whole.
TALLEST = 70
# A patch's pixels must have this probability of being text, on average.
LEAST_PROBABILITY = 0.7
# Boxes on one line are read together if they are at most so many heights apart.
JOIN = 1.2


class Page(NamedTuple):
    """A picture that was turned anticlockwise."""

    grey: Grey
    degrees: float
    matrix: Points  # from the picture's pixels to these
    lines: list[Box]  # as each size shows them, so they overlap


def find_text(grey: Grey) -> list[list[Points]]:
    """Return the corners of each patch of text, at each size. No one size suits all writing."""
    margin = round(MARGIN * min(grey.shape))
    padded = np.pad(grey, margin, constant_values=_rim(grey))
    found: list[list[Points]] = []
    for size in SIZES:
        scale = min(size / np.sqrt(padded.size), LONGEST / max(padded.shape))
        if found and scale > MOST_ENLARGED:
            break
        text = detect(padded, scale)
        zoom = np.divide(padded.shape, text.shape)[::-1]
        patches = _patches(text, is_first=not found)
        found.append([(corners + 0.5) * zoom - margin for corners in patches])
    return found


def _rim(grey: Grey) -> float:
    return float(np.median(np.concatenate([grey[0], grey[-1], grey[:, 0], grey[:, -1]])))


def _patches(text: Grey, *, is_first: bool) -> list[Points]:
    mask = text > 0.3
    outlines, _ = cv2.findContours(mask.view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    patches = []
    for outline in outlines:
        centre, (width, height), angle = cv2.minAreaRect(outline)
        x, y, across, down = cv2.boundingRect(outline)
        core = Box(x, y, x + across, y + down).slices
        fits = min(width, height) >= 3 and (is_first or min(width, height) <= TALLEST)
        if fits and text[core][mask[core]].mean() > LEAST_PROBABILITY:
            # The detector marks only a line's core. The writing reaches this much further.
            growth = 1.5 * width * height / (width + height)
            corners = cv2.boxPoints((centre, (width + growth, height + growth), angle))
            patches.append(np.asarray(corners, np.float32))
    return patches


def slant(patches: list[Points]) -> float | None:
    """Return the direction of the long patches in degrees, from -90 to 90, if there are any."""
    angles = []
    for corners in patches:
        # Two sides of the patch are taken as complex numbers.
        short, long = sorted(np.diff(corners[:3], axis=0) @ [1, 1j], key=abs)
        if abs(long) > 1.7 * abs(short):
            angles.append(long**2 / abs(long))  # Doubling an angle makes opposite ones equal.
    return float(np.angle(sum(angles), deg=True) / 2) if angles else None


def turn(grey: Grey, degrees: float, found: list[list[Points]]) -> Page:
    """Turn a picture, and join the patches that were found in it into lines."""
    matrix = cv2.getRotationMatrix2D((0, 0), degrees, 1).astype(np.float32)
    frame = Box.of(grey).moved(matrix)
    matrix[:, 2] -= frame.left, frame.top
    paper = [_rim(grey)]
    turned = cv2.warpAffine(grey, matrix, (frame.width, frame.height), borderValue=paper)

    lines = []
    for patches in found:
        boxes = [around_points(corners, matrix) for corners in patches]
        for row in in_rows(boxes, JOIN):
            # The recogniser must also see any sign between two patches, or before the first.
            line = around([boxes[number] for number in row])
            left, top, right, bottom = line.grown(0.3 * line.height, 0)
            line = Box(
                max(left, 0), max(top, 0), min(right, frame.width), min(bottom, frame.height)
            )
            if min(line.width, line.height) >= 6:
                lines.append(line)
    return Page(np.asarray(turned, np.float32), degrees, matrix, lines)


def in_rows(boxes: list[Box], reach: float) -> list[list[int]]:
    """Chain each box to the nearest on its left, within so many heights. Top rows come first."""
    rows: list[list[int]] = []
    for number in sorted(range(len(boxes)), key=lambda number: boxes[number].left):
        box = boxes[number]
        options = []
        for row in rows:
            across, down = box.shared(boxes[row[-1]])
            shorter, taller = sorted([box.height, boxes[row[-1]].height])
            if down > max(shorter / 2, taller / 4) and -across < reach * taller:
                options.append((-across - 4 * down, row))
        if options:
            _, nearest_row = min(options)
            nearest_row.append(number)
        else:
            rows.append([number])
    return sorted(rows, key=lambda row: np.mean([boxes[n].top + boxes[n].bottom for n in row]))
