"""Showing what was read in users' pictures."""

from collections.abc import Iterator, Sequence
from itertools import islice
from math import ceil, sqrt
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageOps

from digitlab.pictures.opening import open_pages
from digitlab.reading.answers import Number, Prediction
from digitlab.report.sheets import GAP, LINE, Card, font

LARGEST, SMALLEST = 2048, 200  # A page's longer side is brought within these.
MOST_PAGES = 200
SURE, UNSURE = "#00703c", "#d4351c"


def draw_answers(path: Path, answers: Sequence[tuple[Path, Prediction]]) -> None:
    """Draw a contact sheet of the pages. Each has its answers beside it."""
    count = sum(max([1, *(number.page for number in answer.numbers)]) for _, answer in answers)
    longest = max(SMALLEST, LARGEST // ceil(sqrt(count or 1)))
    tiles = list(islice(_tiles(answers, longest), MOST_PAGES))
    width = GAP + max([SMALLEST, *(tile.width for _, tile in tiles)])
    columns = max(1, min(len(tiles), LARGEST // width))
    rows = [tiles[start : start + columns] for start in range(0, len(tiles), columns)]
    heights = [LINE + GAP + max(tile.height for _, tile in row) for row in rows]
    sheet = Image.new("RGB", (GAP + columns * width, 2 * GAP + LINE + sum(heights)), "#e8e8e8")
    draw, top = ImageDraw.Draw(sheet), 2 * GAP + LINE
    title = (
        f"The first {MOST_PAGES} pages"
        if len(tiles) == MOST_PAGES
        else "Green answers are sure, and red ones are not."
    )
    draw.text((GAP, GAP), title, "black", font(11))
    for row, height in zip(rows, heights, strict=True):
        for column, (name, tile) in enumerate(row):
            draw.text((GAP + column * width, top), name[-50:], "black", font(11))
            sheet.paste(tile, (GAP + column * width, top + LINE))
        top += height
    sheet.save(path, "PNG", compress_level=1)


def _tiles(
    answers: Sequence[tuple[Path, Prediction]], longest: int
) -> Iterator[tuple[str, Image.Image]]:
    for file, answer in answers:
        for page, opened in enumerate(open_pages(file, longest, color=True), start=1):
            zoom = max(1, SMALLEST / max(opened.grey.shape))
            picture = ImageOps.scale(Image.fromarray(opened.pixels.astype(np.uint8)), zoom)
            numbers = [number for number in answer.numbers if number.page == page]
            name = file.name if page == 1 else f"{file.name}, page {page}"
            yield name, _tile(picture, numbers, zoom / opened.reduction)


def _tile(picture: Image.Image, numbers: list[Number], scale: float) -> Image.Image:
    """Draw one page. A lone character also gets its image and the network's input below it."""
    answers = Image.new("RGB", picture.size, "white")
    for number in numbers:
        left, top, right, bottom = (side * scale for side in number.box)
        colour = SURE if number.sure else UNSURE
        ImageDraw.Draw(picture).rectangle(
            (left - 3, top - 3, right + 3, bottom + 3), None, colour, 2
        )
        size = max(11, min(bottom - top, 1.5 * (right - left) / len(number.predicted), 96))
        middle = (left + right) / 2, (top + bottom) / 2
        ImageDraw.Draw(answers).text(middle, number.predicted, colour, font(round(size)), "mm")

    characters = [character for number in numbers for character in number.characters]
    cards = []
    if len(characters) == 1:
        cards.append(Card([characters[0].image, characters[0].input], "").picture())
    height = picture.height + sum(card.height + 2 for card in cards)
    tile = Image.new("RGB", (2 * picture.width + 2, height), "#e8e8e8")
    tile.paste(picture)
    tile.paste(answers, (picture.width + 2, 0))
    for card in cards:
        tile.paste(card, (0, picture.height + 2))
    return tile
