"""Reading the numbers on one line of text, from its marks and the tokens that the OCR saw."""

from dataclasses import replace
from itertools import groupby, pairwise
from math import log, prod
from statistics import median, median_low

import numpy as np

from digitlab.pictures.raster import Box, Grey, around
from digitlab.reading.answers import Character, Number
from digitlab.reading.marks import Mark, pair
from digitlab.reading.naming import Namer
from digitlab.reading.ocr import DIGITS, HEIGHT, OTHER, Token, recognise, text_probability

OPERATORS = "+-x÷=/"
# This is the probability that a number is whole although some ink in it was not read.
UNREAD_INK = 0.7

# The following lengths are in heights of the line's characters.
SPACE = 0.8  # No smaller gap parts two numbers.
LEVEL = 0.07  # The tops of printed digits differ by less than this, and so do their feet.
PITCH = 1.03  # The middles of printed digits are closer than this, unless a space is typed.
WIDEST_GAP = 2.5  # No number is written with wider gaps.
SLASH = 1.17  # A 1 is never this much taller than the rest of its number.
WIDEST_BOX = 2  # Ruled lines that are closer than this are the boxes of one number.


def read_line(line: Grey, marks: list[Mark], namer: Namer) -> tuple[list[Number], float]:
    """Return the numbers, and the line's legibility, which each clear character adds to."""
    if not marks:
        return [], 0
    if namer.knows_digits:
        probabilities, tokens = recognise(line)
        marks = pair(marks, tokens)
    else:  # The OCR cannot help, so each mark of some height is taken for a character.
        marks = [replace(m, token=Token()) if m.box.height > HEIGHT / 4 else m for m in marks]
    if not any(mark.token for mark in marks):
        return [], 0

    height = float(np.quantile([mark.box.height for mark in marks if mark.token], 0.7))
    ruled = [mark for mark in marks if _is_ruled_line(mark, marks)]
    unread = [mark for mark in marks if not mark.token and mark not in ruled]
    read = [mark for mark in marks if mark.token and mark not in ruled]
    words = _words(read)
    legibility = _legibility_besides_numbers(read, words, unread, height)

    numbers = []
    for group in _split(read, [mark.box.left for mark in ruled], height, has_words=bool(words)):
        # A sign at the end is punctuation, or closes an amount.
        while len(group) > 1 and group[-1].text in ".,:-=":
            group.pop()
        as_read = [mark for mark in group if mark not in words]
        kept = [_corrected(as_read, n, is_alone=len(read) == 1) for n in range(len(as_read))]
        characters = namer.name([mark for mark in kept if mark.text in DIGITS + OTHER])
        if not characters:
            continue

        # This is the probability that the number has just these signs and this many digits.
        whole = 1.0
        if namer.knows_digits:
            whole = text_probability(probabilities, tokens, [m.token for m in group if m.token])
        # A word that touches a number may be more digits, and a 1 that became a slash may be a 1.
        if len(kept) < len(group) or any(m.text == "/" and m not in as_read for m in kept):
            whole *= 0.5
        box = around([mark.box for mark in kept])
        if _has_unread_ink(box, unread, height):
            whole *= UNREAD_INK

        confidence = whole * prod(character.confidence for character in characters)
        numbers.append(Number(_text(kept, characters, namer), confidence, box, characters))
        legibility += sum(c.confidence - (0.5 if c.stands_alone else 0.75) for c in characters)
        legibility += log(max(whole, 0.2)) / 2
    return numbers, legibility


def _legibility_besides_numbers(
    read: list[Mark], words: list[Mark], unread: list[Mark], height: float
) -> float:
    """Clear letters and operators speak for a line, and large unread marks speak against it."""
    others = [m for m in read if m in words or (m.text in OPERATORS and m.stands_alone)]
    large_unread = sum(mark.box.height > 0.6 * height for mark in unread)
    return sum(mark.token.probability - 0.5 for mark in others if mark.token) - 0.3 * large_unread


def _has_unread_ink(box: Box, unread: list[Mark], height: float) -> bool:
    near = box.grown(height / 2, 0)
    return any(near.shared(m.box)[0] > 0 and m.ink.sum() > 0.03 * height**2 for m in unread)


def _text(marks: list[Mark], characters: list[Character], namer: Namer) -> str:
    """Put the characters' names between the signs. Names of several letters get spaces."""
    names = iter(character.predicted for character in characters)
    parts = [next(names) if mark.text in DIGITS + OTHER else mark.text for mark in marks]
    has_long_names = any(len(name) > 1 for name in namer.model.classes)
    return " ".join(parts) if has_long_names else "".join(parts)


def _is_ruled_line(mark: Mark, marks: list[Mark]) -> bool:
    """A ruled line is thin, and taller than the digits. The OCR may have taken it for a 1."""
    heights = [other.box.height for other in marks if other is not mark and other.text in DIGITS]
    may_be = not mark.token or mark.text in "1" + OTHER
    least = max([(1.3 if mark.token else 1.2) * median(heights or [HEIGHT]), *heights])
    return may_be and mark.box.height > max(least, 4 * mark.box.width)


def _words(marks: list[Mark]) -> list[Mark]:
    """Two legible letters make a word. On a line with words, even an O or an I is a letter."""
    for is_letter, run in groupby(marks, lambda mark: mark.is_letter):
        legible = sum(m.token.probability for m in run if m.token and m.text == OTHER)
        if is_letter and legible > 1.5:
            return [mark for mark in marks if mark.is_letter]
    return []


def _split(
    marks: list[Mark], ruled: list[int], height: float, *, has_words: bool
) -> list[list[Mark]]:
    """Part a line at ruled lines, at gaps that are wide for this hand, and around words."""
    if len(ruled) > 1 and np.median(np.diff(ruled)) < WIDEST_BOX * height:
        ruled = []
    gaps = []
    for a, b in pairwise(marks):
        # A narrow mark, such as a 1, leaves more room beside it.
        narrowness = sum(max(0, 0.5 - mark.box.width / height) for mark in (a, b))
        gaps.append((b.box.left - a.box.right) / height - narrowness / 2)
    usual = median_low(gaps or [0])
    widest = SPACE if usual > WIDEST_GAP else max(SPACE, usual + 0.6, 2 * usual)
    digits = [mark.box for mark in marks if mark.text in DIGITS]
    is_print = usual < SPACE / 3 and _look_printed(digits, height)

    groups = [marks[:1]]
    for (a, b), gap, next_gap in zip(pairwise(marks), gaps, [*gaps[1:], 0], strict=False):
        # The recogniser's own spaces can be trusted among words, but not among digits.
        at_space = bool(has_words and b.token and b.token.after_space)
        if is_print and a.text in DIGITS and b.text in DIGITS:
            at_space |= (b.box.left + b.box.right - a.box.left - a.box.right) / 2 > PITCH * height
        if b.text in OPERATORS:  # "5 - 3" is one sum, but "5  -3" is two numbers.
            gap = 2 * (gap - next_gap)
        elif gap < WIDEST_GAP and (a.text in OPERATORS + ".,:" or b.text in ".,:"):
            gap = 0
        if gap > widest or at_space or any(a.box.left < x < b.box.left for x in ruled):
            groups.append([])
        groups[-1].append(b)
    return groups


def _look_printed(digits: list[Box], height: float) -> bool:
    """Printed digits are level, and clearly taller than wide."""
    if len(digits) < 3 or max(box.width for box in digits) > 0.8 * height:
        return False
    return bool(np.ptp([(box.top, box.bottom) for box in digits], axis=0).max() <= LEVEL * height)


def _corrected(marks: list[Mark], position: int, *, is_alone: bool) -> Mark:
    """A sign that cannot stand where it does is a misread digit, and a slash outgrows a 1."""
    mark, text = marks[position], "".join(mark.text for mark in marks)
    is_first, is_last = position == 0, position == len(marks) - 1
    cannot_start = mark.text == "/" or (mark.text == "(" and ")" not in text)
    is_misplaced = (is_first and cannot_start) or (is_last and mark.text in "/(+")
    assert mark.token
    if mark.text not in DIGITS and (is_alone or (is_misplaced and set(text) & set(DIGITS))):
        return replace(mark, token=mark.token._replace(text=OTHER))
    beside = [] if is_first or is_last else [marks[position - 1], marks[position + 1]]
    if mark.text in "1/" and beside and all(other.text in DIGITS for other in beside):
        if mark.box.height > SLASH * max(m.box.height for m in marks if m is not mark):
            return replace(mark, token=mark.token._replace(text="/"))
        if mark.text == "/" and mark.box.height < min(other.box.height for other in beside):
            return replace(mark, token=mark.token._replace(text=OTHER))
    return mark
