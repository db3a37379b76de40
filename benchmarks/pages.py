"""Numbers and whole pages, composed of MNIST digits."""

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from benchmarks.pictures import BLUE, lighting, paint


def cropped(digit, height):
    side = round(28 * height / 20)
    ink = np.asarray(Image.fromarray(digit).resize((side, side), Image.BICUBIC)) / 255
    columns = np.flatnonzero(ink.max(axis=0) > 0.2)
    return ink[:, columns[0] : columns[-1] + 1]


def number(digits, rng, height, touching=0):
    """Ink from 0 to 1. A share of the digits slide left until they meet the one before."""
    ink = np.zeros((round(2.2 * height), round((2 + 2 * len(digits)) * height)))
    right = height // 2
    for position, digit in enumerate(digits):
        glyph = cropped(digit, height * rng.uniform(0.9, 1.1))
        rows = ink[round((len(ink) - len(glyph)) / 2 + rng.uniform(-0.1, 0.1) * height) :][
            : len(glyph)
        ]
        left = right + round(rng.uniform(0.1, 0.5) * height)
        if position and rng.random() < touching:
            places = range(left, max(right - height, 0), -1)
            overlaps = (np.minimum(rows[:, x : x + glyph.shape[1]], glyph).max() for x in places)
            left = next((x for x, ink in zip(places, overlaps, strict=True) if ink > 0.5), right)
        place = rows[:, left : left + glyph.shape[1]]
        np.maximum(place, glyph, out=place)
        right = max(right, left + glyph.shape[1])
    return ink[:, : right + height // 2]


def numbers(images, labels, count, touching, seed=0):
    """Scans of one to ten digits, 20 to 80 pixels high, each with its text."""
    rng = np.random.default_rng(seed)
    for size in np.arange(count) % 10 + 1:
        chosen = rng.integers(len(images), size=size)
        ink = number(images[chosen], rng, int(rng.integers(20, 81)), touching)
        yield paint(ink, BLUE, (240, 240, 235), 1, 3, rng), "".join(map(str, labels[chosen]))


PAPERS = "plain", "ruled", "squared", "boxed", "on a table"


def page(images, labels, rng, paper="plain", size=(1200, 900), lines=5, slant=0):
    """A photo of two numbers of five digits on each line, and its text."""
    width, height = size
    pitch = height // (lines + 2)
    tall = min(pitch // 2, width // 22)
    ink, rules, texts = np.zeros((height, width)), np.zeros((height, width)), []
    thin = max(1, tall // 20)
    for top in range(pitch, pitch * (lines + 1), pitch):
        chosen = rng.integers(len(images), size=(2, 5))
        texts.append(" ".join("".join(map(str, row)) for row in labels[chosen]))
        for left, digits in zip((width // 10, width * 11 // 20), images[chosen], strict=True):
            cell = round(1.45 * tall)
            parts = (
                [cropped(d, tall) for d in digits]
                if paper == "boxed"
                else [number(digits, rng, tall)]
            )
            for n, part in enumerate(parts):
                x = left + (n * cell + (cell - part.shape[1]) // 2 if paper == "boxed" else 0)
                ink[top : top + len(part), x : x + part.shape[1]] += part
                if paper == "boxed":
                    box = rules[top - thin : top + cell, left + n * cell :][:, : cell + thin]
                    box[:thin] = box[-thin:] = box[:, :thin] = box[:, -thin:] = 0.8
    if paper in ("ruled", "squared"):
        period = pitch if paper == "ruled" else round(0.8 * tall)
        rules[(np.arange(height) - round(1.55 * tall)) % period < thin] = rng.uniform(0.2, 0.5)
        rules[:, np.arange(width) % period < thin] = (
            rules.max() if paper == "squared" else rules[:, :1]
        )
    sheet = paint(ink.clip(0, 1), BLUE, (240, 238, 230), 1 - rules)
    table = (95, 65, 40) if paper == "on a table" else (240, 238, 230)
    if paper == "on a table":
        sheet = sheet.transform(
            size,
            Image.EXTENT,
            (-width // 9, -height // 9, width * 1.1, height * 1.1),
            Image.BILINEAR,
            fillcolor=table,
        )
    sheet = np.asarray(sheet.rotate(slant, Image.BILINEAR, fillcolor=table))
    return paint(0 * ink, BLUE, sheet, lighting(ink.shape, rng), 3, rng), "\n".join(texts)


def spaced_digits(images, labels, rng, rows, columns, pitch, zoom):
    """A grid of digits that are so many pixels apart, and its text."""
    chosen, margin = rng.integers(len(images), size=(rows, columns)), (pitch - 28) // 2
    cells = np.pad(images[chosen], [(0, 0), (0, 0), (margin, margin), (margin, margin)])
    grid = Image.fromarray(255 - np.pad(cells.swapaxes(1, 2).reshape(rows * pitch, -1), 30))
    text = "\n".join("".join(map(str, row)) for row in labels[chosen])
    return grid.resize((zoom * grid.width, zoom * grid.height), Image.BICUBIC), text


def edit_distance(a, b):
    row = list(range(len(b) + 1))
    for x in a:
        row, above = [row[0] + 1], row
        for n, y in enumerate(b):
            row.append(min(row[-1] + 1, above[n + 1] + 1, above[n] + (x != y)))
    return row[-1]


def digits_of(text):
    return "".join(filter(str.isdigit, text))


def letters():
    """Those that resemble no digit."""
    for letter in "AEFHKMNRVWXYkmnwx":
        picture = Image.new("L", (120, 120), 235)
        ImageDraw.Draw(picture).text((60, 60), letter, 30, ImageFont.load_default(70), "mm")
        yield picture
