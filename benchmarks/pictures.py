"""Make the kinds of picture that people bring, each from an MNIST digit.

Each kind takes a 28 x 28 digit and a generator, and gives a picture and how to save it.
"""

from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw
from scipy import ndimage

from shipping.glyphs import centre_line

BLACK, WHITE, BLUE, GREEN = (15, 15, 20), (255, 255, 255), (35, 55, 160), (34, 177, 76)
JPEG, PNG = {"format": "JPEG", "quality": 80}, {"format": "PNG"}


def write(digit, rng, size, share, pen=None, stray=0.3):
    """Ink from 0 to 1 on a canvas. The digit spans `share` of it, redrawn if a pen is given."""
    side = round(min(size) * share * 28 / 20)
    if pen is None:
        ink = np.asarray(Image.fromarray(digit).resize((side, side), Image.BICUBIC)) / 255
    else:
        large = np.asarray(Image.fromarray(digit).resize((84, 84), Image.BICUBIC))
        line = centre_line(large > 0.45 * large.max())
        drawing = Image.new("L", (side, side))
        draw, scale = ImageDraw.Draw(drawing), side / 84
        for dy, dx in (0, 1), (1, 0), (1, 1), (1, -1):
            for y, x in np.argwhere(line & np.roll(line, (-dy, -dx), (0, 1))):
                draw.line([x * scale, y * scale, (x + dx) * scale, (y + dy) * scale], 255)
        ink = (pen / 2 + 0.5 - ndimage.distance_transform_edt(np.asarray(drawing) == 0)).clip(0, 1)
    canvas = Image.new("F", size)
    room = (np.array(size) - min(size) * share) * stray
    corner = (np.array(size) - side) / 2 + rng.uniform(-1, 1, 2) * room
    canvas.paste(Image.fromarray(ink.astype(np.float32)), tuple(corner.round().astype(int)))
    return np.array(canvas)


def paint(ink, colour, paper, light=1.0, noise=0, rng=None):
    pixels = (ink[..., None] * colour + (1 - ink[..., None]) * paper) * np.expand_dims(light, -1)
    if noise:
        pixels += rng.normal(0, noise, (*ink.shape, 1))
    return Image.fromarray(pixels.clip(0, 255).round().astype(np.uint8))


def speckle(ink, rng, count=6):
    for y, x in rng.integers(0, np.array(ink.shape) - 3, (count, 2)):
        ink[y : y + rng.integers(1, 4), x : x + rng.integers(1, 4)] = rng.uniform(0.4, 1)
    return ink


def lighting(shape, rng):
    """A slope of light, darker corners, and the soft edge of a shadow."""
    y, x = np.meshgrid(*(np.linspace(-1, 1, side) for side in shape), indexing="ij")
    slope, edge = (x * np.cos(a) + y * np.sin(a) for a in rng.uniform(0, 2 * np.pi, 2))
    shadow = 1 - rng.uniform(0.1, 0.4) / (1 + np.exp((rng.uniform(0, 0.7) - edge) / 0.04))
    return (0.85 + 0.13 * slope) * (1 - 0.1 * (x * x + y * y)) * shadow


def photo(digit, rng, paper=(235, 232, 225), colour=BLACK, light=1.0):
    ink = write(digit, rng, (720, 960), rng.uniform(0.25, 0.7), pen=rng.uniform(5, 18))
    ink = ndimage.gaussian_filter(speckle(ink, rng), 1.5)
    picture = paint(ink, colour, paper, light * lighting(ink.shape, rng), 4, rng)
    exif = Image.Exif()
    exif[0x0112] = 6  # the phone was held upright, and its sensor lies on its side
    return picture.rotate(90, expand=True), JPEG | {"exif": exif}


def padded_crop(digit, rng):
    size = int(rng.integers(60, 110)), int(rng.integers(100, 140))
    ink = write(digit, rng, size, 0.8, pen=rng.uniform(3, 7))
    picture = Image.new("RGB", (160, 160), WHITE)
    crop = paint(ink, (50, 50, 55), [rng.uniform(130, 200)] * 3, 1, 3, rng)
    picture.paste(crop, (80 - size[0] // 2, 80 - size[1] // 2))
    return picture, JPEG


def form_scan(digit, rng):
    ink = write(digit, rng, (100, 140), rng.uniform(0.5, 0.75), pen=rng.uniform(2, 4), stray=0.15)
    pressure = ndimage.gaussian_filter(rng.normal(size=ink.shape), 4)
    ink = speckle(ink * (0.8 + 0.15 * pressure / pressure.std()).clip(0.4, 1), rng, 2)
    picture = paint(ink, BLUE, (248, 248, 245), 1, 2, rng)
    for side in rng.permutation(4)[: rng.integers(1, 5)]:
        a, b = rng.integers(2, 7) + rng.integers(-1, 2, 2)
        ends = [
            (0, a, 100, b),
            (0, 139 - a, 100, 139 - b),
            (a, 0, b, 140),
            (99 - a, 0, 99 - b, 140),
        ]
        ImageDraw.Draw(picture).line(ends[side], BLACK, 2)
    return picture, JPEG


def paint_canvas(digit, rng, colour):
    ink = write(digit, rng, (1152, 648), rng.uniform(0.25, 0.8), rng.integers(1, 4), stray=0.45)
    return paint(ink > 0.5, colour, WHITE), PNG


def screenshot(digit, rng):
    picture = Image.new("RGB", (520, 460), (225, 228, 232))
    draw = ImageDraw.Draw(picture)
    draw.rectangle((0, 0, 520, 28), (45, 50, 60))
    draw.text((10, 8), "Untitled - Sketch", WHITE)
    draw.text((20, 440), "100%   480 x 390 px", BLACK)
    ink = write(digit, rng, (480, 390), rng.uniform(0.4, 0.75), pen=rng.uniform(4, 20))
    picture.paste(paint(ink, BLACK, WHITE), (20, 42))
    draw.rectangle((19, 41, 500, 432), outline=(150, 150, 150))
    return picture, PNG


def faint(digit, rng):
    ink = write(digit, rng, (32, 32), rng.uniform(0.65, 0.85))
    return paint(ink, [rng.uniform(170, 205)] * 3, (236, 236, 236), 1, 1.5, rng), JPEG


def marker(digit, rng):
    return write(digit, rng, (280, 280), rng.uniform(0.4, 0.85), pen=rng.uniform(6, 22))


def transparent(digit, rng, level):
    alpha = (255 * marker(digit, rng)).astype(np.uint8)
    grey = np.where(alpha > 0, level, 0).astype(np.uint8)
    return Image.fromarray(np.dstack([grey, grey, grey, alpha])), PNG


def tight_crop(digit, rng):
    ink = write(digit, rng, (160, 160), 0.7)
    (box,) = ndimage.find_objects((ink > 0.3).astype(int))
    return paint(ink[box], BLACK, WHITE), PNG


def ruled(digit, rng):
    ink = write(digit, rng, (400, 400), rng.uniform(0.4, 0.7), pen=rng.uniform(4, 9))
    lines = np.ones_like(ink)
    lines[(np.arange(400) + rng.integers(90)) % 90 < 2] = rng.uniform(0.65, 0.85)
    return paint(ink, BLUE, (240, 240, 235), lines * lighting(ink.shape, rng), 3, rng), JPEG


def on_a_table(digit, rng):
    """Pencil, on a sheet that lies askew on dark wood."""
    ink = write(digit, rng, (420, 520), rng.uniform(0.3, 0.6), pen=rng.uniform(3, 7))
    texture, pressure = (ndimage.gaussian_filter(rng.normal(size=ink.shape), s) for s in (1, 25))
    ink *= (0.6 + 0.15 * texture / texture.std() + 0.12 * pressure / pressure.std()).clip(0.1, 1)
    sheet = paint(ink, (70, 70, 75), (235, 235, 230)).convert("RGBA")
    sheet = sheet.rotate(rng.uniform(-5, 5), Image.BILINEAR, expand=True)
    grain = ndimage.gaussian_filter(rng.normal(size=(640, 520)), (30, 1.5))
    table = paint(0 * grain, BLACK, (110, 75, 45), 1 + 0.1 * grain / grain.std())
    table.paste(sheet, tuple(rng.integers(-40, 80, 2)), sheet)
    return paint(0 * grain, BLACK, np.asarray(table), lighting(grain.shape, rng), 3, rng), JPEG


def boxed(digit, rng):
    """A printed box with room around it, which the digit may touch."""
    ink = write(digit, rng, (150, 170), rng.uniform(0.45, 0.75), rng.uniform(3, 6), stray=0.2)
    picture = paint(ink, BLUE, (245, 245, 245), 1, 2, rng)
    ImageDraw.Draw(picture).rectangle((15, 18, 135, 152), outline=BLACK, width=2)
    return picture.rotate(rng.uniform(-1.5, 1.5), Image.BILINEAR, fillcolor=(245,) * 3), JPEG


KINDS = {
    "photo, uneven light": photo,
    "photo, yellow paper": lambda d, rng: photo(d, rng, paper=(240, 220, 110), colour=BLUE),
    "photo, grey paper": lambda d, rng: photo(d, rng, paper=(160, 160, 165)),
    "photo, dark and flat": lambda d, rng: photo(d, rng, colour=(140, 140, 140), light=0.35),
    "photo, ruled paper": ruled,
    "grey crop padded with white": padded_crop,
    "ballpoint scan with a form's edge": form_scan,
    "Paint hairline, black": lambda d, rng: paint_canvas(d, rng, BLACK),
    "Paint hairline, green": lambda d, rng: paint_canvas(d, rng, GREEN),
    "screenshot": screenshot,
    "faint 32 x 32 JPEG": faint,
    "tight crop": tight_crop,
    "white on black": lambda d, rng: (paint(marker(d, rng), WHITE, (0, 0, 0)), PNG),
    "black on transparent": lambda d, rng: transparent(d, rng, 0),
    "white on transparent": lambda d, rng: transparent(d, rng, 255),
    "palette PNG": lambda d, rng: (paint(marker(d, rng), BLUE, WHITE).quantize(8), PNG),
    "16-bit PNG": lambda d, rng: (
        Image.fromarray((60000 - 52000 * marker(d, rng)).astype(np.uint16)),
        PNG,
    ),
    "pencil, on a table": on_a_table,
    "scan of a whole box": boxed,
}


def save(kind: str, digits, folder: Path) -> list[Path]:
    folder.mkdir(parents=True, exist_ok=True)
    paths = []
    for number, digit in enumerate(digits):
        picture, options = KINDS[kind](digit, np.random.default_rng(number))
        paths.append(folder / f"{number:04}.{options['format'].lower()}")
        picture.save(paths[-1], **options)
    return paths
