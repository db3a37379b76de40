"""Examples to learn from: the candidates that `pictures/` really finds in scenes, labelled."""

from collections.abc import Iterator

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from digitlab.pictures.candidates import Candidate, Group, Pieces
from digitlab.pictures.cleaning import CLEANINGS, Page, clean
from digitlab.pictures.fitting import fit
from digitlab.pictures.pen import find_pens
from digitlab.pictures.raster import bounds, dilated
from digitlab.reading.judge import LETTER, MISCUT, NOTHING, view, whole_view
from digitlab.support.form import MNIST_FORM
from digitlab.synthetic.glyphs import Writer
from digitlab.synthetic.scenes import Scene, scene

Images = NDArray[np.uint8]
Integers = NDArray[np.int64]
Example = tuple[Images, int]

# Shares of a glyph that a candidate holds. What lies between two of them is too unclear to teach.
WHOLE, PART = 0.84, 0.73
TRACE, SECOND = 0.15, 0.3  # of another glyph
CLEAN, DIRTY = 0.3, 0.7  # shares of the candidate that are no glyph
SNUG, LOOSE = 0.8, 0.65  # shares of its box that the glyph's box takes
IDLE_DOUBT = 0.15  # the share of sound marks that are joined and cut all the same
SECOND_CLEANING, IN_FORM = 0.3, 0.3  # shares of the scenes that add such examples
MOST = [3] * LETTER + [4, 6, 3]  # of each kind from one page


class Truth:
    """Which glyph each of a page's stroke pixels belongs to."""

    def __init__(self, scene: Scene, page: Page, right_ink: bool) -> None:
        rows, columns = (
            ((np.arange(ours) + 0.5) * theirs / ours).astype(int)
            for ours, theirs in zip(page.ink.shape, scene.owners.shape, strict=True)
        )
        self.kinds = np.array(scene.kinds)
        cores = np.where(self.kinds != NOTHING, np.arange(len(self.kinds)), 0).astype(np.uint8)
        cores = cores[scene.owners[rows][:, columns]] * right_ink
        reach = 3 + 2 * int(scene.blur * page.scale)
        self.owners = np.where(cores, cores, dilated(cores, reach, reach)) * page.strokes
        found = self._count(cores[dilated(page.strokes, 3, 3)]) / self._count(cores).clip(min=1)
        self.totals = self._count(self.owners).clip(min=1) / found.clip(min=0.01)

    def _count(self, owners: Images) -> Integers:
        return np.bincount(owners.ravel(), minlength=len(self.kinds))

    def kind(self, candidate: Candidate) -> int | None:
        owners, own = self.owners[candidate.box.slices], candidate.ink > 0
        counts = self._count(owners[own])
        dirt, shares = counts[0] / counts.sum(), counts / self.totals
        shares[0] = 0
        if dirt > DIRTY and shares.max() < PART:
            return NOTHING
        second, first = np.sort([0, *shares])[-2:]
        box = bounds(own & (owners == shares.argmax()))
        filled = box.width * box.height / own.size
        if first < PART or second > SECOND or dirt > DIRTY or filled < LOOSE:
            return MISCUT
        sound = first > WHOLE and second < TRACE and dirt < CLEAN and filled > SNUG
        return int(self.kinds[shares.argmax()]) if sound else None


def labelled(page: Page, truth: Truth, rng: Generator) -> Iterator[tuple[Candidate, int | None]]:
    """The candidates that a reader would put to the judge, in the same three rounds."""
    pieces = Pieces(page)
    kinds: dict[Group, int | None] = {}

    def new(groups: set[Group]) -> Iterator[tuple[Candidate, int | None]]:
        for group in sorted(groups - kinds.keys(), key=sorted):
            kinds[group] = truth.kind(candidate := pieces.candidate(group))
            yield candidate, kinds[group]

    marks = rng.permutation(list(pieces.boxes))[:40].tolist()
    yield from new({frozenset([mark]) for mark in marks})
    doubts = [
        m for m in marks if kinds[frozenset([m])] in (MISCUT, None) or rng.random() < IDLE_DOUBT
    ]
    yield from new(pieces.groups(doubts[:8]))
    slices = [pieces.slice(mark) for mark in doubts[:4]]
    kinds |= dict.fromkeys(slices)
    yield from new(pieces.groups(part for parts in slices for part in sorted(parts)))


def lessons(
    images: Images, labels: Integers, scenes: int, seed: int
) -> tuple[list[Example], list[Example]]:
    """Views for the judge, and digits in MNIST's form."""
    rng = np.random.default_rng(seed)
    views: list[Example] = []
    digits: list[Example] = []
    for _ in range(scenes):
        made = scene(Writer(images, labels, rng), rng)
        pens = find_pens(made.grey)
        ways = [CLEANINGS[0]]
        if pens[0].light != made.light:
            ways += [how for how in CLEANINGS if how.other_ink]
        elif rng.random() < SECOND_CLEANING:
            ways.append(CLEANINGS[rng.integers(1, len(CLEANINGS))])
        for how in ways:
            page = clean(made.grey, pens, how)
            truth = Truth(made, page, pens[how.other_ink].light == made.light)
            found, counts = list(labelled(page, truth, rng)), [0] * len(MOST)
            for candidate, kind in (found[n] for n in rng.permutation(len(found))):
                if kind is None or counts[kind] == MOST[kind]:
                    continue
                counts[kind] += 1
                views.append((view(page, candidate), kind))
                if kind < LETTER:
                    digits.append((fit(candidate.ink, MNIST_FORM), kind))
                elif kind == LETTER and rng.random() < IN_FORM / 2:
                    views.append((whole_view(fit(candidate.ink, MNIST_FORM)), kind))
        number = rng.integers(len(images))
        views += [(whole_view(images[number]), labels[number])] if rng.random() < IN_FORM else []
    return views, digits
