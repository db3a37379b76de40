"""Telling pictures by their names, without loading an imaging library."""

from pathlib import PurePath

SUFFIXES = {"png", "jpg", "jpeg", "jfif", "gif", "bmp", "tif", "tiff", "webp", "avif", "heic"}
SUFFIXES |= {"heif", "pbm", "pgm", "ppm"}


def is_picture(path: PurePath | str) -> bool:
    _, dot, suffix = str(path).rpartition(".")
    return bool(dot) and suffix.lower() in SUFFIXES
