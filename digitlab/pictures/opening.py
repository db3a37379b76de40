"""Opening a picture's pages as upright grey levels and, on request, in colour."""

import io
import math
from collections.abc import Generator, Iterator
from contextlib import contextmanager
from pathlib import Path
from threading import RLock
from typing import IO, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image, ImageSequence, UnidentifiedImageError

from digitlab.errors import DigitlabError, needing_extra
from digitlab.pictures.pixels import white_level
from digitlab.pictures.raster import Grey

MAX_PIXELS = 80_000_000
TOO_LARGE = f"it is past the limit of {MAX_PIXELS // 10**6} megapixels"
# A larger picture is reduced to at most this side.
LONGEST_SIDE = 2048
# A source's pictures are reduced to this side, at which their ids are taken.
SOURCE_SIDE = 800
FORMATS = ("PNG", "JPEG", "GIF", "BMP", "TIFF", "WEBP", "PPM", "AVIF")
HEIF_MARKS = {b"ftyp" + brand for brand in b"heic heix heim heis hevc hevx mif1 msf1".split()}
# For each EXIF orientation but the first: whether to mirror, and the quarter turns that follow.
UPRIGHT = {2: (1, 0), 3: (0, 2), 4: (1, 2), 5: (1, 1), 6: (0, 3), 7: (1, 3), 8: (0, 1)}
# Among transparent pixels, a solid patch is a sheet of paper if it fills this much of its box.
SHEET_FILL = 0.75
# A sheet also has writing on it, so its grey levels span at least so many.
SHEET_CONTRAST = 30

PDF_LOCK = RLock()  # PDFium must not run on two threads at once.

PictureInput = Path | bytes | Image.Image


class PictureError(DigitlabError):
    """Why one picture cannot be read."""


class Picture(NamedTuple):
    grey: Grey  # from 0 for black to 255 for white
    reduction: float  # the original's pixels for each of these, along a side
    pixels: Grey  # the same as `grey`, or red, green and blue if colour was asked for
    has_more_pages: bool = False


def open_picture(content: bytes, longest: int, *, color: bool = False) -> Picture:
    """Open the first page of a source's picture. A large JPEG is decoded at a lower size."""
    with _explained():
        image = _checked(_open(io.BytesIO(content)))
        length, factor = max(image.size), _factor(image, longest)
        # A JPEG's Y channel is its grey version, so both modes give the same grey levels.
        size = image.width // factor or 1, image.height // factor or 1
        image.draft("YCbCr" if color else "L", size)
        picture = _picture(image, longest, color=color)
        has_more_pages = image.format == "TIFF" and getattr(image, "is_animated", False)
    reduction = length / max(picture.grey.shape)
    return picture._replace(reduction=reduction, has_more_pages=has_more_pages)


def open_pages(
    source: PictureInput, longest: int = LONGEST_SIDE, *, color: bool = False
) -> Generator[Picture]:
    """Yield each page of a TIFF or a PDF, or else the one picture."""
    with _explained():
        for page in _pages(source, color=color):
            yield _picture(_checked(page), longest, color=color)


def _picture(image: Image.Image, longest: int, *, color: bool) -> Picture:
    factor = _factor(image, longest)
    grey = _upright(_grey(image, factor), image)
    if not color:
        pixels = grey
    elif Image.getmodebase(image.mode) == "L":
        pixels = np.dstack([grey] * 3)
    else:
        pixels = _upright(_rgb(image, factor), image)
    return Picture(grey, max(image.size) / max(grey.shape), pixels)


def _pages(source: PictureInput, *, color: bool) -> Iterator[Image.Image]:
    if isinstance(source, Image.Image):
        first = source.tell()
        yield from ImageSequence.Iterator(source) if source.format == "TIFF" else [source]
        source.seek(first)
        return
    # Given a path, Pillow would map an uncompressed TIFF, and scramble a turned one.
    with io.BytesIO(source) if isinstance(source, bytes) else source.open("rb") as file:
        if file.read(5) != b"%PDF-":
            yield from _pages(_open(file), color=color)
            return
        import pypdfium2  # slow to import

        with PDF_LOCK, pypdfium2.PdfDocument(file) as document:
            for page in document:
                scale = LONGEST_SIDE / max(page.get_size())
                yield page.render(scale, grayscale=not color).to_pil()


def _open(file: IO[bytes]) -> Image.Image:
    try:
        return Image.open(file, formats=FORMATS)
    except UnidentifiedImageError:
        file.seek(4)
        if file.read(8) not in HEIF_MARKS:
            raise
    with needing_extra("heic"):
        from pillow_heif import register_heif_opener
    register_heif_opener()
    return Image.open(file, formats=["HEIF"])


def _checked(picture: Image.Image) -> Image.Image:
    if picture.width * picture.height > MAX_PIXELS:
        raise Image.DecompressionBombError
    return picture


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except Image.DecompressionBombError:
        raise PictureError(TOO_LARGE) from None
    except UnidentifiedImageError:
        raise PictureError(f"it is not a picture in one of {', '.join(FORMATS)}, HEIF") from None
    except DigitlabError as error:
        raise PictureError(str(error)) from None
    except Exception as error:  # Each decoder has its own errors for a bad file.
        raise PictureError(getattr(error, "strerror", None) or f"it is damaged ({error})") from None


def _factor(picture: Image.Image, longest: int) -> int:
    return math.ceil(max(picture.size) / longest)


def _upright(pixels: NDArray[Any], loaded: Image.Image) -> NDArray[Any]:
    """Turn as the EXIF tag says. Pillow's `exif_transpose` fails if any other tag is mistyped."""
    mirror, turns = UPRIGHT.get(loaded.getexif().get(ExifTags.Base.Orientation, 1), (0, 0))
    return np.ascontiguousarray(np.rot90(pixels[:, ::-1] if mirror else pixels, turns))


def _grey(picture: Image.Image, factor: int) -> Grey:
    def reduced(channel: Image.Image) -> Grey:
        return np.asarray(channel.reduce(factor), np.float32)

    if picture.mode.startswith(("I", "F")):  # These modes have more than 8 bits.
        grey = np.nan_to_num(reduced(picture.convert("F")), posinf=0).clip(min=0)
        white = white_level(grey.max())
        return np.asarray(grey * np.float32(255 / white), np.float32)
    if picture.mode == "LAB":
        return reduced(picture.getchannel("L"))
    if not picture.has_transparency_data:
        return reduced(picture.convert("L"))
    both = picture.convert("RGBA").convert("LA").convert("La")  # La is grey times alpha, and alpha.
    grey, alpha = (reduced(channel) for channel in both.split())
    return np.asarray(grey + (1 - alpha / 255) * _backdrop(grey, alpha), np.float32)


def _rgb(picture: Image.Image, factor: int) -> Grey:
    if not picture.has_transparency_data:
        return np.asarray(picture.convert("RGB").reduce(factor), np.float32)
    # In this mode, red, green and blue are multiplied by alpha.
    pixels = np.asarray(picture.convert("RGBA").convert("RGBa").reduce(factor), np.float32)
    rgb, alpha = pixels[..., :3], pixels[..., 3]
    backdrop = (1 - alpha / 255) * _backdrop(rgb.mean(axis=2), alpha)
    return np.asarray(rgb + backdrop[..., None], np.float32)


def _backdrop(grey: Grey, alpha: Grey) -> float:
    """Return the grey level to show through the transparent parts."""
    solid = alpha > alpha.max() / 2
    if not solid.any():
        return 255
    levels = grey[solid] * 255 / alpha[solid]
    box = solid.any(axis=0).sum() * solid.any(axis=1).sum()
    if solid.sum() > SHEET_FILL * box and np.ptp(levels) > SHEET_CONTRAST:
        return float(np.median(levels))  # The sheet's own shade goes on around it.
    return 0 if np.median(levels) > 127 else 255  # The solid part is ink, which must stand out.
