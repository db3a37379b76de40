"""Choosing the candidates that the judge reads best, so that each mark is in exactly one.

Most marks are plainly a character, or plainly nothing. Only those that are left in doubt are tried
together with their neighbours, and only those that are then still in doubt are cut.
"""

from collections import defaultdict
from math import log
from typing import NamedTuple

from digitlab.network.layers import Matrix
from digitlab.pictures.candidates import Candidate, Group, Pieces
from digitlab.pictures.cleaning import Page
from digitlab.reading.judge import LETTER, NOTHING, judge, view

SETTLED = 0.9  # a candidate that is this likely to be rightly cut leaves no doubt
FEW_DOUBTS = 12  # marks that get a second look, besides one for each clear character
LETTER_PRIOR = 0.3  # two digits that touch often look like a letter, and are more common
BEAM = 100  # partial choices that are kept


class Judged(NamedTuple):
    candidate: Candidate
    kinds: Matrix  # the probability of each of the judge's KINDS

    @property
    def clarity(self) -> float:
        """How likely it is to be one digit in particular, or a letter."""
        return float(max(self.kinds.tolist()[: LETTER + 1]))

    @property
    def is_plain(self) -> bool:
        """Whether it is surely a digit. Any streak or scratch is a 1, so that proves nothing."""
        return bool(self.kinds[:LETTER].sum() - self.kinds[1] > SETTLED)

    @property
    def is_settled(self) -> bool:
        """Cutting and joining cannot tell one digit from another."""
        *digits, letter, _, nothing = self.kinds.tolist()
        return bool(max(sum(digits) + nothing, letter) >= SETTLED)

    @property
    def cost(self) -> float:
        """A choice is as good as its candidates' costs are low in sum."""
        *digits, letter, _, nothing = self.kinds.tolist()
        return -log(max(*digits, LETTER_PRIOR * letter, nothing, 1e-9))


class Choice:
    """One page's candidates so far, and the best set of them."""

    def __init__(self, page: Page) -> None:
        self.page, self.pieces = page, Pieces(page)
        self.judged: dict[Group, Judged] = {}
        self.best: list[Group] = []

    def alone(self) -> set[Group]:
        return {frozenset([piece]) for piece in self.pieces.boxes}

    def joined(self) -> set[Group]:
        return self.pieces.groups(self._doubts())

    def cut(self) -> set[Group]:
        slices = {piece: self.pieces.slice(piece) for piece in self._doubts()}

        def renamed(group: Group) -> Group:
            return frozenset(part for piece in group for part in slices.get(piece, [piece]))

        self.judged = {renamed(group): judged for group, judged in self.judged.items()}
        self.best = [renamed(group) for group in self.best]
        return self.pieces.groups(part for parts in slices.values() for part in parts)

    def _doubts(self) -> list[int]:
        unsettled = [group for group in self.best if not self.judged[group].is_settled]
        # Something that is nothing or a letter in itself is not worth as much effort.
        unsettled.sort(key=lambda group: self.judged[group].kinds[[LETTER, NOTHING]].sum())
        clear = sum(self.judged[group].clarity >= SETTLED for group in self.best)
        return [piece for group in unsettled[: FEW_DOUBTS + clear] for piece in sorted(group)]

    def add(self, group: Group, judged: Judged) -> None:
        """A line that is nothing stays so with a digit joined to it, and must not swallow that."""
        alone = (self.judged.get(frozenset([piece])) for piece in group)
        if judged.kinds.argmax() != NOTHING or not any(each and each.is_plain for each in alone):
            self.judged[group] = judged

    def choose(self) -> None:
        self.best = [group for cluster in _clusters(self.judged) for group in self._cover(cluster)]

    def _cover(self, groups: list[Group]) -> list[Group]:
        """From left to right, give each piece that is still free to one of its groups."""
        if len(groups) == 1:
            return groups
        order = sorted(frozenset().union(*groups), key=lambda piece: self.pieces.boxes[piece].left)
        starting = defaultdict(list)
        for group in groups:
            starting[min(group, key=order.index)].append((group, self.judged[group].cost))
        # By the pieces ahead that they have taken: the cheapest choices, and their costs.
        choices: dict[Group, tuple[float, list[Group]]] = {frozenset(): (0, [])}
        for piece in order:
            longer = []
            for taken, (cost, chosen) in choices.items():
                options = [] if piece in taken else starting[piece]
                longer += [(cost, chosen, taken)] if piece in taken else []
                longer += [
                    (cost + more, [*chosen, group], taken | group)
                    for group, more in options
                    if not group & taken
                ]
            choices = {}
            for cost, chosen, taken in sorted(longer, key=lambda choice: choice[0]):
                if len(choices) < BEAM:
                    choices.setdefault(taken - {piece}, (cost, chosen))
        return choices[frozenset()][1] if choices else []


def choose_all(pages: list[Page], cutting: bool = True) -> list[Choice]:
    """Pages are taken together, since the judge is far quicker on many candidates at once."""
    choices = [Choice(page) for page in pages]
    for propose in (Choice.alone, Choice.joined, Choice.cut)[: 2 + cutting]:
        new = [(each, group) for each in choices for group in propose(each) - each.judged.keys()]
        candidates = [each.pieces.candidate(group) for each, group in new]
        views = [view(each.page, c) for (each, _), c in zip(new, candidates, strict=True)]
        for (each, group), candidate, kinds in zip(new, candidates, judge(views), strict=True):
            each.add(group, Judged(candidate, kinds))
        for each in dict.fromkeys(each for each, _ in new):
            each.choose()
    return choices


def _clusters(groups: dict[Group, Judged]) -> list[list[Group]]:
    """Groups that share no piece, even through others, can be chosen apart."""
    clusters: dict[int, list[Group]] = {}  # for each piece
    for group in groups:
        met = {id(clusters[piece]): clusters[piece] for piece in group if piece in clusters}
        largest, *others = sorted(met.values(), key=len, reverse=True) or [[]]
        moved = [group, *(each for other in others for each in other)]
        largest += moved
        clusters |= {piece: largest for each in moved for piece in each}
    return list({id(cluster): cluster for cluster in clusters.values()}.values())
