"""Opening a picture file as upright grey levels."""

import io
import warnings
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps, UnidentifiedImageError

from digitlab.support.errors import DigitlabError

MAX_PIXELS = 80_000_000
LONGEST_SIDE = 800  # larger pictures are reduced to at most this
FORMATS = ("PNG", "JPEG", "GIF", "BMP", "TIFF", "WEBP", "PPM", "AVIF")

Grey = NDArray[np.float32]  # from 0 for black to 255 for white

# Our own limit is below Pillow's, and comes with a clearer message.
warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning)


class PictureError(DigitlabError):
    """Why one picture cannot be read."""


class Blank(PictureError):
    """Nothing is written in a picture."""


def open_picture(source: Path | bytes) -> Grey:
    too_large = PictureError(f"it is past the limit of {MAX_PIXELS // 10**6} megapixels")
    try:
        file = io.BytesIO(source) if isinstance(source, bytes) else source.open("rb")
        with file, Image.open(file, formats=FORMATS) as picture:
            if picture.width * picture.height > MAX_PIXELS:
                raise too_large
            factor = -(-max(picture.size) // LONGEST_SIDE)
            picture.draft("L", (picture.width // factor or 1, picture.height // factor or 1))
            ImageOps.exif_transpose(picture, in_place=True)
            return _grey(picture)
    except (PictureError, Image.DecompressionBombError):
        raise too_large from None
    except UnidentifiedImageError:
        raise PictureError(f"it is not a picture in one of {', '.join(FORMATS)}") from None
    except Exception as error:  # each of Pillow's decoders has its own errors for a bad file
        raise PictureError(getattr(error, "strerror", None) or f"it is damaged ({error})") from None


def _grey(picture: Image.Image) -> Grey:
    def reduced(channel: Image.Image) -> Grey:
        return np.asarray(channel.reduce(-(-max(channel.size) // LONGEST_SIDE)), np.float32)

    if picture.mode.startswith(("I", "F")):  # more than 8 bits
        grey = np.nan_to_num(reduced(picture.convert("F")))
        return grey / np.float32(257) if grey.max() > 255 else grey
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
    if solid.sum() > 0.75 * box and np.ptp(levels) > 30:  # a sheet with ink on it: extend the sheet
        return float(np.median(levels))
    return 0 if np.median(levels) > 127 else 255  # the ink itself: set it off
