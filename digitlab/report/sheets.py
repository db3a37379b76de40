"""Pictures of single images: each original beside the input that the network got."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFont

TILE, GAP, LINE = 56, 10, 16
NARROWEST, LONGEST_NAME, PAST_CYRILLIC = 480, 8, "\u0530"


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
            height, width = (
                max(1, TILE * side // max(image.shape[:2])) for side in image.shape[:2]
            )
            tile = Image.fromarray(image).resize((width, height), Image.Resampling.NEAREST)
            picture.paste(tile, (number * (TILE + 2) + (TILE - width) // 2, (TILE - height) // 2))
        return picture


def draw_sheet(path: Path, title: str, rows: Sequence[tuple[str, Sequence[Card]]]) -> None:
    """A contact sheet: a title, then rows of cards under an optional heading each."""
    width = max([NARROWEST] + [sum(card.width + GAP for card in cards) for _, cards in rows])
    heights = [LINE * bool(heading) + (TILE + LINE + GAP) * bool(cards) for heading, cards in rows]
    has_colour = any(card.mode == "RGB" for _, cards in rows for card in cards)
    size = GAP + width, 2 * GAP + LINE + sum(heights)
    sheet = Image.new("RGB" if has_colour else "L", size, "white")
    _write(sheet, title, GAP, GAP)
    top = 2 * GAP + LINE
    for (heading, cards), height in zip(rows, heights, strict=True):
        _write(sheet, heading, GAP, top)
        for column, card in enumerate(cards):
            left, card_top = GAP + column * (card.width + GAP), top + LINE * bool(heading)
            sheet.paste(card.picture(), (left, card_top))
            _write(sheet, card.caption, left, card_top + TILE + 1, card.width + GAP / 2)
        top += height
    sheet.save(path, "PNG")


def in_rows(cards: Sequence[Card], columns: int = 5) -> list[tuple[str, Sequence[Card]]]:
    return [("", cards[start : start + columns]) for start in range(0, len(cards), columns)]


def name_of(classes: Sequence[str], label: int) -> str:
    """A class's name, shortened, or its number where the pictures' font lacks the letters."""
    name = classes[label]
    if max(name, default="") >= PAST_CYRILLIC or not name.isprintable():
        return f"#{label}"
    return name if len(name) <= LONGEST_NAME else name[: LONGEST_NAME - 1] + "…"


def _write(sheet: Image.Image, text: str, left: float, top: int, width: float = 2000) -> None:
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
    """The charts' font, which Matplotlib ships."""
    from matplotlib import get_data_path  # slow to import

    return ImageFont.truetype(
        Path(get_data_path(), "fonts/ttf/DejaVuSans.ttf"),
        size,
        layout_engine=ImageFont.Layout.BASIC,
    )
