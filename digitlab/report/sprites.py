"""Many small images as one PNG, which the page cuts up again."""

import base64
import io
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

COLUMNS, LARGEST_SIDE = 128, 64
PAPER, BLUE, ORANGE = np.array([[235, 235, 235], [15, 75, 170], [205, 85, 0]])
# Sixteen levels are plenty for the eye, and halve the page.
GREYS = np.linspace(PAPER, 0, 16)
SIGNED = np.vstack([np.linspace(ORANGE, PAPER, 8)[:-1], np.linspace(PAPER, BLUE, 8)])


def image_sprite(images: NDArray[np.uint8]) -> dict[str, Any]:
    """Grey images are drawn as dark ink on paper, and colour images as they are."""
    levels = _reduced(images) >> 4
    if images.ndim == 4:
        return _sprite(levels * np.uint8(17), None)
    return _sprite(levels, GREYS)


def signed_sprite(maps: NDArray[np.float32]) -> dict[str, Any]:
    """Draw each from orange for its most negative to blue for its most positive.

    A map with three channels is drawn in their colours instead, with grey for 0.
    """
    maps = _reduced(maps)
    largest = np.abs(maps).max(axis=tuple(range(1, maps.ndim)), keepdims=True, initial=1e-20)
    levels = np.rint(7 + 7 * maps / largest).astype(np.uint8)
    if maps.ndim == 4:
        return _sprite(levels * np.uint8(18), None)
    return _sprite(levels, SIGNED)


def as_uri(png: bytes) -> str:
    return "data:image/png;base64," + base64.b64encode(png).decode()


def _reduced(images: NDArray[Any]) -> NDArray[Any]:
    if images.ndim == 4:
        return np.stack([_reduced(channel) for channel in np.moveaxis(images, 3, 0)], axis=3)
    _, height, width = images.shape
    factor = LARGEST_SIDE / max(height, width)
    if factor >= 1:
        return images
    size = max(1, round(width * factor)), max(1, round(height * factor))
    return np.array([Image.fromarray(image).resize(size, Image.Resampling.BOX) for image in images])


def _sprite(tiles: NDArray[np.uint8], palette: NDArray[Any] | None) -> dict[str, Any]:
    """The tiles hold positions in the palette or, without one, red, green and blue."""
    count, height, width, *channels = tiles.shape
    blanks = np.zeros((-count % COLUMNS, *tiles.shape[1:]), np.uint8)
    grid = np.concatenate([tiles, blanks]).reshape(-1, COLUMNS, *tiles.shape[1:]).swapaxes(1, 2)
    sprite, file = Image.fromarray(grid.reshape(-1, COLUMNS * width, *channels)), io.BytesIO()
    if palette is not None:
        sprite.putpalette(np.rint(palette).astype(np.uint8).tobytes())
    sprite.save(file, "PNG", bits=4, compress_level=4)  # `bits` applies only to a palette
    shape = {"count": count, "height": height, "width": width, "columns": COLUMNS}
    return shape | {"uri": as_uri(file.getvalue())}
