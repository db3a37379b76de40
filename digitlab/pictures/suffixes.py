"""Telling pictures by their names, without loading an imaging library."""

from pathlib import PurePath

SUFFIXES = {"png", "jpg", "jpeg", "jfif", "gif", "bmp", "tif", "tiff", "webp", "avif", "heic"}
SUFFIXES |= {"heif", "pbm", "pgm", "ppm"}


def is_picture(path: PurePath) -> bool:
    return path.suffix[1:].lower() in SUFFIXES
