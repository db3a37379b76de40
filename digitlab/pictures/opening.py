"""Opening a picture's pages as upright grey levels."""

import io
import warnings
from collections.abc import Generator, Iterator
from contextlib import contextmanager
from pathlib import Path
from threading import RLock
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image, ImageSequence, UnidentifiedImageError
from pillow_heif import register_heif_opener

from digitlab.pictures.raster import Grey
from digitlab.support.errors import DigitlabError

MAX_PIXELS = 80_000_000
TOO_LARGE = f"it is past the limit of {MAX_PIXELS // 10**6} megapixels"
LONGEST_SIDE = 2048  # larger pictures are reduced to at most this
FORMATS = ("PNG", "JPEG", "GIF", "BMP", "TIFF", "WEBP", "PPM", "AVIF", "HEIF")
# For each EXIF orientation but the first: whether to mirror, and the quarter turns that follow.
UPRIGHT = {2: (1, 0), 3: (0, 2), 4: (1, 2), 5: (1, 1), 6: (0, 3), 7: (1, 3), 8: (0, 1)}
WHITES = 1, 2**8 - 1, 2**10 - 1, 2**12 - 1, 2**14 - 1, 2**16 - 1  # the first that fits is taken
SHEET_FILL, SHEET_CONTRAST = 0.75, 30  # a solid patch with this much on it is a sheet, not ink

PDF_LOCK = RLock()  # PDFium must not run on two threads at once

Source = Path | bytes | Image.Image

register_heif_opener()
# Our own limit is below Pillow's, and comes with a clearer message.
warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning)


class PictureError(DigitlabError):
    """Why one picture cannot be read."""


class Picture(NamedTuple):
    grey: Grey  # from 0 for black to 255 for white
    reduction: float = 1  # the original's pixels for each of these, along a side


def open_picture(content: bytes, longest: int) -> Picture:
    """A source's picture. A JPEG is decoded at a lower size, which is far faster."""
    with _explained():
        picture = _checked(Image.open(io.BytesIO(content), formats=FORMATS))
        length, factor = max(picture.size), _factor(picture, longest)
        picture.draft("L", (picture.width // factor or 1, picture.height // factor or 1))
        grey = _upright(_grey(picture, _factor(picture, longest)), picture)
    return Picture(grey, length / max(grey.shape))


def open_pages(source: Source, longest: int = LONGEST_SIDE) -> Generator[Picture]:
    """Each page of a TIFF or a PDF, or else the one picture."""
    with _explained():
        for page in _pages(source):
            grey = _upright(_grey(_checked(page), _factor(page, longest)), page)
            yield Picture(grey, max(page.size) / max(grey.shape))


def _pages(source: Source) -> Iterator[Image.Image]:
    if isinstance(source, Image.Image):
        first = source.tell()
        yield from ImageSequence.Iterator(source) if source.format == "TIFF" else [source]
        source.seek(first)
        return
    # Given a path, Pillow would map an uncompressed TIFF, and scramble a turned one.
    with io.BytesIO(source) if isinstance(source, bytes) else source.open("rb") as file:
        if file.read(5) != b"%PDF-":
            yield from _pages(Image.open(file, formats=FORMATS))
            return
        import pypdfium2  # slow to import

        with PDF_LOCK, pypdfium2.PdfDocument(file) as document:
            for page in document:
                yield page.render(LONGEST_SIDE / max(page.get_size()), grayscale=True).to_pil()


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
        raise PictureError(f"it is not a picture in one of {', '.join(FORMATS)}") from None
    except Exception as error:  # each decoder has its own errors for a bad file
        raise PictureError(getattr(error, "strerror", None) or f"it is damaged ({error})") from None


def _factor(picture: Image.Image, longest: int) -> int:
    return -(-max(picture.size) // longest)


def _upright(pixels: NDArray[Any], loaded: Image.Image) -> NDArray[Any]:
    """`exif_transpose` also writes the tags back, and fails if any of them is mistyped."""
    mirror, turns = UPRIGHT.get(loaded.getexif().get(ExifTags.Base.Orientation, 1), (0, 0))
    return np.ascontiguousarray(np.rot90(pixels[:, ::-1] if mirror else pixels, turns))


def _grey(picture: Image.Image, factor: int) -> Grey:
    def reduced(channel: Image.Image) -> Grey:
        return np.asarray(channel.reduce(factor), np.float32)

    if picture.mode.startswith(("I", "F")):  # more than 8 bits
        grey = np.nan_to_num(reduced(picture.convert("F")), posinf=0).clip(min=0)
        white = next((white for white in WHITES if grey.max() <= white), grey.max())
        return np.asarray(grey * np.float32(255 / white), np.float32)
    if picture.mode == "LAB":
        return reduced(picture.getchannel("L"))
    if not picture.has_transparency_data:
        return reduced(picture.convert("L"))
    both = picture.convert("RGBA").convert("LA").convert("La")  # grey times alpha, and alpha
    grey, alpha = (reduced(channel) for channel in both.split())
    return np.asarray(grey + (1 - alpha / 255) * _backdrop(grey, alpha), np.float32)


def _backdrop(grey: Grey, alpha: Grey) -> float:
    """The grey level to show through the transparent parts."""
    solid = alpha > alpha.max() / 2
    if not solid.any():
        return 255
    levels = grey[solid] * 255 / alpha[solid]
    box = solid.any(axis=0).sum() * solid.any(axis=1).sum()
    if solid.sum() > SHEET_FILL * box and np.ptp(levels) > SHEET_CONTRAST:  # extend the sheet
        return float(np.median(levels))
    return 0 if np.median(levels) > 127 else 255  # the ink itself: set it off
