"""Drawing boxes and answers on users' pictures."""

from collections.abc import Sequence
from math import ceil, sqrt
from pathlib import Path

from PIL import Image, ImageDraw, ImageOps

from digitlab.pictures.opening import open_in_colour
from digitlab.reading.answers import Prediction
from digitlab.report.sheets import GAP, LINE, Card, font, name_of

LARGEST, SMALLEST = 2048, 280  # a lone picture's longer side is brought within these
TILE, MOST_TILES = 280, 200
SURE, UNSURE = "#00703c", "#d4351c"


def draw_answers(
    path: Path, answers: Sequence[tuple[Path, Prediction]], classes: list[str]
) -> None:
    """One picture at its own size, or a contact sheet of several."""
    longest = LARGEST if len(answers) == 1 else max(TILE, LARGEST // ceil(sqrt(len(answers) or 1)))
    tiles = [_annotated(file, answer, classes, longest) for file, answer in answers[:MOST_TILES]]
    if len(tiles) == 1:
        tiles[0].save(path, "PNG", compress_level=1)
        return
    width = GAP + max([TILE, *(tile.width for tile in tiles)])
    columns = max(1, min(len(tiles), (LARGEST + 8 * GAP) // width))
    rows = [range(n, min(n + columns, len(tiles))) for n in range(0, len(tiles), columns)]
    heights = [LINE + GAP + max(tiles[n].height for n in row) for row in rows]
    sheet = Image.new("RGB", (GAP + columns * width, 2 * GAP + LINE + sum(heights)), "#e8e8e8")
    draw, top = ImageDraw.Draw(sheet), 2 * GAP + LINE
    draw.text((GAP, GAP), f"{len(tiles)} of {len(answers):,} pictures", "black", font(11))
    for row, height in zip(rows, heights, strict=True):
        for column, number in enumerate(row):
            draw.text((GAP + column * width, top), answers[number][0].name[-40:], "black", font(11))
            sheet.paste(tiles[number], (GAP + column * width, top + LINE))
        top += height
    sheet.save(path, "PNG", compress_level=1)


def _annotated(file: Path, answer: Prediction, classes: list[str], longest: int) -> Image.Image:
    """Under a lone character, also its image and what the network saw of that."""
    picture, reduction = open_in_colour(file, longest)
    if (zoom := SMALLEST / max(picture.size)) > 1:
        picture, reduction = ImageOps.scale(picture, zoom), reduction / zoom
    draw = ImageDraw.Draw(picture)
    for character in answer.characters:
        left, top, right, bottom = (side / reduction for side in character.box)
        colour, size = SURE if character.sure else UNSURE, min(max((bottom - top) / 3, 14), 48)
        draw.rectangle((left, top, right, bottom), outline=colour, width=round(size / 14))
        name = character.before.strip() + name_of(classes, classes.index(character.predicted))
        label = (left + 2, max(top - 1.25 * size, 0)), name if character.sure else f"{name}?"
        x1, y1, x2, y2 = draw.textbbox(*label, font(round(size)))
        draw.rectangle((x1 - 2, y1 - 2, x2 + 2, y2 + 2), colour)
        draw.text(*label, "white", font(round(size)))
    if len(answer.characters) == 1:
        inset = Card([answer.characters[0].image, answer.characters[0].input], "").picture()
        picture = ImageOps.expand(
            picture, (0, 0, max(0, inset.width - picture.width), inset.height + 2), "white"
        )
        picture.paste(inset, (0, picture.height - inset.height))
    return picture
