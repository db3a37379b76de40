"""Pictures of single images: each original beside the input that the network got."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFont

# These lengths are in pixels.
TILE = 56  # the side of one image
GAP = 10
LINE = 16  # the height of a line of text
NARROWEST = 480  # a sheet's least width

LONGEST_NAME = 8  # letters
PAST_CYRILLIC = "\u0530"  # The font lacks most letters from this one on.


@dataclass(frozen=True)
class Card:
    images: Sequence[NDArray[np.uint8]]  # shown side by side
    caption: str

    @property
    def width(self) -> int:
        return len(self.images) * (TILE + 2) - 2

    @property
    def mode(self) -> str:
        return "RGB" if any(image.ndim == 3 for image in self.images) else "L"

    def picture(self) -> Image.Image:
        """A grey image becomes dark ink on tinted paper, so that its edges show."""
        picture = Image.new(self.mode, (self.width, TILE), "white")
        for number, image in enumerate(self.images):
            if image.ndim == 2:
                image = 235 - (image.astype(np.uint16) * 235 // 255).astype(np.uint8)
            sides = image.shape[:2]
            height, width = (max(1, TILE * side // max(sides)) for side in sides)
            tile = Image.fromarray(image).resize((width, height), Image.Resampling.NEAREST)
            picture.paste(tile, (number * (TILE + 2) + (TILE - width) // 2, (TILE - height) // 2))
        return picture


def draw_sheet(path: Path, title: str, rows: Sequence[tuple[str, Sequence[Card]]]) -> None:
    """Draw a contact sheet. Under its title, each row has a heading, some cards, or both."""
    texts = [(title, GAP, GAP, math.inf)]  # Each has its left, its top and its greatest width.
    pictures = []
    width, top = GAP + NARROWEST, 2 * GAP + LINE
    for heading, cards in rows:
        if heading:
            texts.append((heading, GAP, top, math.inf))
            top += LINE
        left = GAP
        for card in cards:
            pictures.append((card.picture(), (left, top)))
            texts.append((card.caption, left, top + TILE + 1, card.width + GAP / 2))
            left += card.width + GAP
        if cards:
            top += TILE + LINE + GAP
        width = max(width, left)

    has_colour = any(picture.mode == "RGB" for picture, _ in pictures)
    sheet = Image.new("RGB" if has_colour else "L", (width, top), "white")
    for picture, corner in pictures:
        sheet.paste(picture, corner)
    for text in texts:
        _write(sheet, *text)
    sheet.save(path, "PNG")


def in_rows(cards: Sequence[Card], columns: int = 5) -> list[tuple[str, Sequence[Card]]]:
    return [("", cards[start : start + columns]) for start in range(0, len(cards), columns)]


def name_of(classes: Sequence[str], label: int) -> str:
    """Return a class's short name, or its number if the pictures' font lacks its letters."""
    name = classes[label]
    if max(name, default="") >= PAST_CYRILLIC or not name.isprintable():
        return f"#{label}"
    return name if len(name) <= LONGEST_NAME else name[: LONGEST_NAME - 1] + "…"


def _write(sheet: Image.Image, text: str, left: float, top: int, width: float) -> None:
    end = left + width
    for letter in text:
        glyph, advance = _glyph(letter)
        if left + advance > end:
            break
        sheet.paste(0, (round(left), top), glyph)
        left += advance


@cache
def _glyph(letter: str) -> tuple[Image.Image, float]:
    """Drawing each letter once is ten times faster than typesetting each caption."""
    glyph = Image.new("L", (LINE, LINE))
    ImageDraw.Draw(glyph).text((0, 0), letter, 255, font(11))
    return glyph, font(11).getlength(letter)


@cache
def font(size: int) -> ImageFont.FreeTypeFont:
    """Return the charts' font, which comes with Matplotlib."""
    from matplotlib import get_data_path  # slow to import

    return ImageFont.truetype(
        Path(get_data_path(), "fonts/ttf/DejaVuSans.ttf"),
        size,
        layout_engine=ImageFont.Layout.BASIC,
    )
