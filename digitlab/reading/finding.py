"""Finding the writing in pictures: clean each in one way after another, until it reads well."""

from dataclasses import dataclass, replace

import numpy as np

from digitlab.pictures.cleaning import CLEANINGS, Cleaning, Page, clean, unpadded
from digitlab.pictures.pen import find_pens
from digitlab.pictures.raster import Grey
from digitlab.reading.arranging import arrange
from digitlab.reading.choosing import Judged, choose_all
from digitlab.reading.judge import NOTHING
from digitlab.reading.punctuation import Parting

CLEAR, MOSTLY = 0.75, 0.85  # a cleaning will do if this share of its characters is so clear
FAINT = 0.1  # but if it passed over this much faint ink, a lenient one is tried too
BETTER = 1.1  # a later cleaning must beat the earlier ones by this factor
SOMETHING = 0.1  # where the first finds nothing, a later one's must be less likely to be nothing
MOST_MARKS = 2000  # a picture gets no further cleaning after so many
CLUTTER = 20  # with this much other ink for each of the characters', they are as likely chance
GRAIN, DOUBTFUL = 16, 0.5  # characters under so many pixels, and trusted less, are noise
FEW, SECOND_TRY = 3, 0.85  # fewer characters that only a later cleaning found are trusted this far


@dataclass(frozen=True)
class Writing:
    page: Page
    characters: list[Judged]  # in reading order
    partings: list[Parting]  # for each, from the last: a space, a newline, a point...
    retried: bool = False

    @property
    def trust(self) -> float:
        """The chance that this is writing at all. Among enough marks, some look like digits."""
        own = sum(np.count_nonzero(each.candidate.ink) for each in self.characters)
        clutter = np.count_nonzero(self.page.ink) / max(own, 1) - 1
        trust = SECOND_TRY if self.retried and len(self.characters) < FEW else 1
        return float(trust / (1 + (clutter / CLUTTER) ** 3))

    @property
    def is_noise(self) -> bool:
        tiny = all(each.candidate.box.length < GRAIN for each in self.characters)
        return tiny and self.trust < DOUBTFUL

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
        return clear >= max(1, MOSTLY * len(self.characters))


def find_writing(pictures: list[Grey], cutting: bool) -> list[Writing]:
    pictures = [unpadded(grey) for grey in pictures]
    pens = [find_pens(grey) for grey in pictures]
    best: dict[int, Writing] = {}
    marks = [0] * len(pictures)
    for how in CLEANINGS:
        unclear = [
            n for n, count in enumerate(marks) if count < MOST_MARKS and _needs(best.get(n), how)
        ]
        pages = [clean(pictures[number], pens[number], how) for number in unclear]
        for number, choice in zip(unclear, choose_all(pages, cutting), strict=True):
            writing = Writing(choice.page, *arrange(choice))
            if number not in best or _is_better(writing, best[number]):
                best[number] = replace(writing, retried=number in best)
            marks[number] += len(choice.best)
    return [Writing(each.page, [], []) if each.is_noise else each for each in best.values()]


def _needs(best: Writing | None, how: Cleaning) -> bool:
    return not best or not best.is_clear or (best.page.faint > FAINT and how.strictness < 1)


def _is_better(later: Writing, earlier: Writing) -> bool:
    if not earlier.characters:  # with many tries, paper too looks like ink
        return later.merit > 0 and all(each.kinds[NOTHING] < SOMETHING for each in later.characters)
    least = max(earlier.merit * BETTER, earlier.merit / BETTER)
    return bool(later.characters) and later.merit > least
