"""Many small images as one PNG, which the page cuts up again."""

import base64
import io
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

COLUMNS, LARGEST_SIDE = 128, 42
PAPER, BLUE, ORANGE = np.array([[235, 235, 235], [15, 75, 170], [205, 85, 0]])
# Sixteen levels are plenty for the eye, and halve the page.
GREYS = np.linspace(PAPER, 0, 16)
SIGNED = np.vstack([np.linspace(ORANGE, PAPER, 8)[:-1], np.linspace(PAPER, BLUE, 8)])


def grey_sprite(images: NDArray[np.uint8]) -> dict[str, Any]:
    return _sprite(_reduced(images) >> 4, GREYS)


def signed_sprite(maps: NDArray[np.float32]) -> dict[str, Any]:
    """Each from orange for its most negative to blue for its most positive."""
    maps = _reduced(maps)
    largest = np.abs(maps).max(axis=(1, 2), keepdims=True, initial=1e-20)
    return _sprite(np.rint(7 + 7 * maps / largest).astype(np.uint8), SIGNED)


def as_uri(png: bytes) -> str:
    return "data:image/png;base64," + base64.b64encode(png).decode()


def _reduced(images: NDArray[Any]) -> NDArray[Any]:
    if max(images.shape[1:]) <= LARGEST_SIDE:
        return images
    size = LARGEST_SIDE, LARGEST_SIDE
    return np.array([Image.fromarray(image).resize(size, Image.Resampling.BOX) for image in images])


def _sprite(levels: NDArray[np.uint8], colours: NDArray[Any]) -> dict[str, Any]:
    count, height, width = levels.shape
    grid = np.pad(levels, ((0, -count % COLUMNS), (0, 0), (0, 0)))
    grid = grid.reshape(-1, COLUMNS, height, width).swapaxes(1, 2)
    sprite, file = Image.fromarray(grid.reshape(-1, COLUMNS * width)), io.BytesIO()
    sprite.putpalette(np.rint(colours).astype(np.uint8).tobytes())
    sprite.save(file, "PNG", bits=4, compress_level=4)
    shape = {"count": count, "height": height, "width": width, "columns": COLUMNS}
    return shape | {"uri": as_uri(file.getvalue())}
