"""Telling ink from paper by a threshold, and cutting out a picture's one character."""

import cv2
import numpy as np

from digitlab.pictures.raster import Box, Grey, around, components, morphed, odd, scaled

# A stroke is at least this dark, where 1 is the darkest ink.
THRESHOLD = 0.3
# A picture is blank if its ink is darker than its paper by fewer grey levels than this.
FAINTEST = 12
# A stroke of up to so many pixels is found even along a picture's edge.
THIN_STROKE = 28
# A larger picture is reduced to this side before a lone character is sought in it.
WORKING_SIDE = 320
# A part belongs to a character if it lies within this fraction of the character's length.
REACH = 0.5
# A part with less than this fraction of the main part's ink is dirt.
SPECK = 0.015


def find_ink(grey: Grey, widest: float) -> Grey:
    """Return 0 for paper, and up to 1 for dark ink. A stroke is at most `widest` pixels wide."""
    grey = np.asarray(cv2.GaussianBlur(grey, (0, 0), 0.6), np.float32)
    # A closing paints over the strokes, and leaves the paper. With the edges continued, it also
    # leaves a shadow or a table that reaches them. Only thin strokes may lie along an edge.
    margin, thin = round(widest), min(2 * widest, THIN_STROKE)
    continued = morphed(np.pad(grey, margin + 1, "edge"), cv2.MORPH_CLOSE, widest, widest)
    paper = continued[margin + 1 : -margin - 1, margin + 1 : -margin - 1]
    ink = np.maximum(paper, morphed(grey, cv2.MORPH_CLOSE, thin, thin)) - grey
    # A closing rides on the peaks of the paper's noise, so even blank paper has some ink.
    ink -= np.quantile(ink[::2, ::2], 0.3)
    darkest = ink.flat[(ink * centrality(ink.shape)).argmax()]
    if darkest < FAINTEST:
        return np.zeros_like(ink)
    return np.asarray((ink / darkest).clip(0, 1), np.float32)


def dark_on_light(grey: Grey) -> Grey:
    """Invert a picture if it and its corners are mostly dark, and light marks stand out."""
    small = scaled(grey, min(1, 64 / max(grey.shape)))
    corners = small[[0, 0, -1, -1], [0, -1, 0, -1]]
    if max(np.median(small), np.median(corners)) > small.min() + np.ptp(small) / 3:
        return grey
    paper = cv2.medianBlur(small.astype(np.uint8), odd(max(small.shape) // 3))
    # Cubing keeps each difference's sign, and lets the strongest marks decide.
    marks_are_light = np.sum((small - paper) ** 3 * centrality(small.shape)) > 0
    return 255 - grey if marks_are_light else grey


def centrality(shape: tuple[int, ...]) -> Grey:
    """Return 1 in the middle of a picture, and nearly 0 at its edges, where frames lie."""
    down, across = (np.sin(np.pi * (np.arange(side) + 0.5) / side) for side in shape)
    return np.outer(down, across).astype(np.float32)


def is_empty_in_the_middle(grey: Grey) -> bool:
    ink = find_ink(scaled(grey, min(1, WORKING_SIDE / max(grey.shape))), THIN_STROKE)
    return not np.any((ink > THRESHOLD) & (centrality(ink.shape) > 0.7))


def lone_character(grey: Grey) -> tuple[Grey, Box]:
    """Return the ink and the box of the most prominent mark with its parts. Both may be empty."""
    scale = min(1, WORKING_SIDE / max(grey.shape))
    ink = find_ink(scaled(grey, scale), max(grey.shape) * scale / 3)
    labels, boxes = components(ink > THRESHOLD)
    if not boxes:
        return ink[:0], Box(0, 0, 0, 0)
    weights = np.bincount(labels.ravel(), (ink * centrality(ink.shape) ** 2).ravel())
    main = max(boxes, key=lambda number: weights[number])
    whole = Box.of(ink).grown(-1, -1)
    areas = np.bincount(labels.ravel())

    def is_part(number: int) -> bool:
        """Rule out dirt, a frame, and a neighbour that the picture's edge cuts off."""
        box = boxes[number]
        is_long = box.width > 0.75 * whole.width or box.height > 0.75 * whole.height
        is_frame = is_long and box.holds(boxes[main])
        is_marginal = is_long or weights[number] < 0.1 * areas[number]
        is_cut_off = is_marginal and not whole.holds(box)
        return areas[number] > SPECK * areas[main] and not is_frame and not is_cut_off

    parts, box = [main], boxes[main]
    others = [number for number in boxes if number != main and is_part(number)]
    for number in sorted(others, key=lambda number: boxes[number].gap(boxes[main])):
        # The dots of a colon lie far apart for their size, but neither is a speck beside the other.
        is_equal = areas[number] > areas[main] / 2
        length = max(box.width, box.height, min(ink.shape) if is_equal else 0)
        if boxes[number].gap(box) < REACH * length:
            parts.append(number)
            box = around([box, boxes[number]])
    own = ink[box.slices] * np.isin(labels[box.slices], parts)
    return own, Box(*(round(side / scale) for side in box))
