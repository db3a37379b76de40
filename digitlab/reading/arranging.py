"""From a page's chosen candidates to its text: the characters in order, and what parts them."""

from digitlab.reading.choosing import Choice, Judged
from digitlab.reading.layout import find_lines, find_spaces
from digitlab.reading.punctuation import Parting, between, leading, slash_chance
from digitlab.reading.sifting import LIKELY, sift


def arrange(choice: Choice) -> tuple[list[Judged], list[Parting]]:
    page, chosen = choice.page, [choice.judged[group] for group in choice.best]
    found = sift(chosen, page)
    boxes = [each.candidate.box for each in found]
    marks = choice.pieces.dots + sorted({each.candidate.box for each in chosen} - set(boxes))
    lines = find_lines(boxes)
    spaces, characters, partings = find_spaces(boxes, lines), [], []
    for line in lines:
        candidates, slash = [found[number].candidate for number in line], None
        for position, number in enumerate(line):
            if position == 0 or number in spaces:
                gap = " " if position else "" if line is lines[0] else "\n"
                parting, chance = Parting(gap + leading(boxes[number], marks, page)), 0.0
            else:
                parting = between(boxes[line[position - 1]], boxes[number], marks, page)
                chance = 0 if slash else slash_chance(candidates, position)
            if chance > LIKELY:
                slash = Parting("/", chance)
                continue
            characters.append(found[number])
            partings.append(slash or Parting(parting.text, parting.belief * (1 - chance)))
            slash = None
    return characters, partings
