"""Finding the writing in pictures: clean each in one way after another, until it reads well."""

from dataclasses import dataclass

from digitlab.pictures.cleaning import CLEANINGS, Page, clean
from digitlab.pictures.pen import find_pens
from digitlab.pictures.raster import Grey
from digitlab.reading.choosing import Choice, Judged, choose_all
from digitlab.reading.layout import find_lines, find_spaces
from digitlab.reading.punctuation import mark_before
from digitlab.reading.sifting import sift

CLEAR, MOSTLY = 0.9, 0.85  # a cleaning is good enough if this share of its characters is so clear
BETTER = 1.1  # a later cleaning must beat the earlier ones by this factor


@dataclass(frozen=True)
class Writing:
    page: Page
    characters: list[Judged]  # in reading order
    before: list[str]  # for each, what parts it from the last: a space, a newline, a point...

    @property
    def merit(self) -> float:
        """Clear characters add to it by their size, and unclear ones take away."""
        boxes = ((each.candidate.box, each.clarity) for each in self.characters)
        return (
            sum((b.width + b.height / 2) * (clarity - 0.5) for b, clarity in boxes)
            / self.page.scale
        )

    @property
    def is_clear(self) -> bool:
        clear = sum(each.clarity > CLEAR for each in self.characters)
        return clear > 0 and clear >= MOSTLY * len(self.characters)


def find_writing(pictures: list[Grey], cutting: bool) -> list[Writing]:
    pens = [find_pens(grey) for grey in pictures]
    best: dict[int, Writing] = {}
    for how in CLEANINGS:
        unclear = [n for n in range(len(pictures)) if n not in best or not best[n].is_clear]
        pages = [clean(pictures[number], pens[number], how) for number in unclear]
        for number, choice in zip(unclear, choose_all(pages, cutting), strict=True):
            writing = _arranged(choice)
            if number not in best or _is_better(writing, best[number]):
                best[number] = writing
    return list(best.values())


def _is_better(later: Writing, earlier: Writing) -> bool:
    if not (later.characters and earlier.characters):  # with many tries, paper too looks like ink
        return later.is_clear
    return later.merit > max(earlier.merit * BETTER, earlier.merit / BETTER)


def _arranged(choice: Choice) -> Writing:
    chosen = [choice.judged[group] for group in choice.best]
    characters = sift(chosen)
    boxes = [each.candidate.box for each in characters]
    marks = choice.pieces.dots + sorted({each.candidate.box for each in chosen} - set(boxes))
    lines = find_lines(boxes)
    spaces, before = find_spaces(boxes, lines), []
    for line in lines:
        for last, number in zip([None, *line], line, strict=False):
            if last is None or number in spaces:
                gap = " " if last is not None else "" if line is lines[0] else "\n"
                before.append(gap + mark_before(boxes[number], None, marks, choice.page))
            else:
                before.append(mark_before(boxes[number], boxes[last], marks, choice.page))
    return Writing(choice.page, [characters[number] for line in lines for number in line], before)
