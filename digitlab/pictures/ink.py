"""Telling ink from paper by a threshold, and cutting out a picture's one character."""

import cv2
import numpy as np

from digitlab.pictures.raster import Box, Grey, around, components, morphed, scaled

THRESHOLD = 0.3  # a stroke is at least this dark, where 1 is the darkest ink
FAINTEST = 12  # grey levels; a picture with no darker ink is blank
THIN_STROKE = 28  # pixels; a narrower stroke is found even along a picture's edge
WORKING_SIDE = 320  # pixels; a lone character is sought at this size at most
REACH = 0.5  # a part this near to a character, as a fraction of its length, belongs to it
SPECK = 0.015  # a part with less than this fraction of the main one's ink is dirt


def find_ink(grey: Grey, widest: float) -> Grey:
    """From 0 for paper to 1 for dark ink. A stroke is at most `widest` pixels."""
    grey = np.asarray(cv2.GaussianBlur(grey, (0, 0), 0.6), np.float32)
    # A closing paints over the strokes, and leaves the paper. With the edges continued, it also
    # leaves a shadow or a table that reaches them. Only thin strokes may lie along an edge.
    margin, thin = round(widest), min(2 * widest, THIN_STROKE)
    continued = morphed(np.pad(grey, margin + 1, "edge"), cv2.MORPH_CLOSE, widest, widest)
    paper = continued[margin + 1 : -margin - 1, margin + 1 : -margin - 1]
    ink = np.maximum(paper, morphed(grey, cv2.MORPH_CLOSE, thin, thin)) - grey
    ink -= np.quantile(ink[::2, ::2], 0.3)  # a closing rides on the peaks of the paper's noise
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
    paper = cv2.medianBlur(small.astype(np.uint8), max(small.shape) // 3 | 1)
    return 255 - grey if np.sum((small - paper) ** 3 * centrality(small.shape)) > 0 else grey


def centrality(shape: tuple[int, ...]) -> Grey:
    """1 in the middle of a picture, and nearly 0 at its edges, where frames and tables lie."""
    down, across = (np.sin(np.pi * (np.arange(side) + 0.5) / side) for side in shape)
    return np.outer(down, across).astype(np.float32)


def is_empty_in_the_middle(grey: Grey) -> bool:
    ink = find_ink(scaled(grey, min(1, WORKING_SIDE / max(grey.shape))), THIN_STROKE)
    return not np.any((ink > THRESHOLD) & (centrality(ink.shape) > 0.7))


def lone_character(grey: Grey) -> tuple[Grey, Box]:
    """The ink of the most prominent mark and the parts near it, and its box. Both may be empty."""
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
        """Dirt, a frame and a neighbour that the picture's edge cuts off are not."""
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
