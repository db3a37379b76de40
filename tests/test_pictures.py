"""Opening pictures, and fitting a source's to its form."""

import io
import struct

import numpy as np
import pytest
from digitlab.pictures.single import single_image
from PIL import ExifTags, Image, ImageCms, ImageOps

from benchmarks.pictures import KINDS, save
from digitlab.pictures.fitting import as_it_stands
from digitlab.pictures.opening import open_in_colour, open_picture
from digitlab.support.form import MNIST_FORM

RAMP = np.add.outer(np.arange(60) * 2, np.arange(40) * 3).astype(np.uint8)  # no two sides alike


def saved(picture, kind, **options):
    picture.save(file := io.BytesIO(), kind, **options)
    return file.getvalue()


@pytest.mark.parametrize("kind", ["TIFF", "PNG", "JPEG"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_a_picture_is_turned_upright(tmp_path, kind, orientation):
    picture = Image.fromarray(RAMP)
    picture.getexif()[ExifTags.Base.Orientation] = orientation
    (path := tmp_path / "picture").write_bytes(saved(picture, kind, exif=picture.getexif()))
    expected = np.asarray(ImageOps.exif_transpose(picture), float)
    assert np.abs(open_picture(path).grey - expected).max() < 6
    assert np.abs(np.asarray(open_in_colour(path, 100)[0])[..., 0] - expected).max() < 6


def test_a_mistyped_tag_is_no_damage():
    tags = struct.pack("<HHII", 0x0112, 3, 1, 6) + struct.pack("<HHI4s", 0x011A, 2, 3, b"72\0\0")
    exif = b"Exif\0\0II*\0" + struct.pack("<IH", 8, 2) + tags + bytes(4)
    grey = open_picture(saved(Image.fromarray(RAMP), "JPEG", exif=exif)).grey
    assert np.abs(grey - np.rot90(RAMP, -1)).max() < 6


@pytest.mark.parametrize(("white", "kind"), [(1, "f4"), (255, "f4"), (4095, "u2"), (65535, "u2")])
def test_any_depth_gives_the_full_range(white, kind):
    picture = Image.fromarray((RAMP / 255 * white).astype(kind))
    assert np.abs(open_picture(saved(picture, "TIFF")).grey - RAMP).max() < 1


def test_lab_and_heic():
    colour = Image.fromarray(RAMP).convert("RGB")
    spaces = ImageCms.createProfile("sRGB"), ImageCms.createProfile("LAB")
    lab = ImageCms.applyTransform(colour, ImageCms.buildTransform(*spaces, "RGB", "LAB"))
    for content in saved(lab, "TIFF"), saved(colour, "HEIF", quality=95):
        assert np.abs(open_picture(content).grey - RAMP).max() < 12


@pytest.mark.parametrize("kind", KINDS)
def test_each_kind_of_picture_becomes_an_image_of_its_digit(shipped, sample, tmp_path, kind):
    digits = [np.flatnonzero(sample.labels == label)[3] for label in range(10)]
    pictures = (
        open_picture(path, 800).grey for path in save(kind, sample.images[digits], tmp_path)
    )
    images = np.array([single_image(grey, MNIST_FORM) for grey in pictures])
    assert np.sum(shipped.network.scores(images).argmax(axis=1) == range(10)) >= 9


def test_other_things_than_handwriting_are_only_resized():
    grey = np.random.default_rng(0).integers(0, 256, (28, 28)).astype(np.float32)
    large = grey.repeat(3, axis=0).repeat(2, axis=1)
    assert np.array_equal(as_it_stands(large, MNIST_FORM | {"handwriting": False}), grey)
