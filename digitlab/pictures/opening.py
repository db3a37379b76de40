"""Opening a picture as upright grey levels."""

import io
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image, UnidentifiedImageError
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

Source = Path | bytes | Image.Image

register_heif_opener()
# Our own limit is below Pillow's, and comes with a clearer message.
warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning)


class PictureError(DigitlabError):
    """Why one picture cannot be read."""


class Picture(NamedTuple):
    grey: Grey  # from 0 for black to 255 for white
    reduction: float = 1  # the original's pixels for each of these, along a side


def open_picture(source: Source, longest: int = LONGEST_SIDE) -> Picture:
    with _opened(source) as picture:
        length = max(picture.size)
        if picture is not source:  # JPEG decodes far faster at a lower size
            picture.draft("L", _reduced_size(picture, longest))
        grey = _upright(_grey(picture, _factor(picture, longest)), picture)
    return Picture(grey, length / max(grey.shape))


def open_in_colour(source: Source, longest: int) -> tuple[Image.Image, float]:
    """The same, to be shown."""
    with _opened(source) as picture:
        factor = _factor(picture, longest)
        if picture.mode in ("RGB", "P", "CMYK") and not picture.has_transparency_data:
            pixels = np.asarray(picture.convert("RGB").reduce(factor))
        else:
            pixels = _grey(picture, factor).astype(np.uint8)
        return Image.fromarray(_upright(pixels, picture)).convert("RGB"), factor


@contextmanager
def _opened(source: Source) -> Iterator[Image.Image]:
    try:
        with ExitStack() as stack:
            if not isinstance(source, Image.Image):
                # Given a path, Pillow would map an uncompressed TIFF, and scramble a turned one.
                file: IO[bytes] = (
                    io.BytesIO(source) if isinstance(source, bytes) else source.open("rb")
                )
                source = stack.enter_context(Image.open(stack.enter_context(file), formats=FORMATS))
            if source.width * source.height > MAX_PIXELS:
                raise Image.DecompressionBombError
            yield source
    except Image.DecompressionBombError:
        raise PictureError(TOO_LARGE) from None
    except UnidentifiedImageError:
        raise PictureError(f"it is not a picture in one of {', '.join(FORMATS)}") from None
    except Exception as error:  # each of Pillow's decoders has its own errors for a bad file
        raise PictureError(getattr(error, "strerror", None) or f"it is damaged ({error})") from None


def _factor(picture: Image.Image, longest: int) -> int:
    return -(-max(picture.size) // longest)


def _reduced_size(picture: Image.Image, longest: int) -> tuple[int, int]:
    factor = _factor(picture, longest)
    return picture.width // factor or 1, picture.height // factor or 1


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
