"""Opening pictures, and fitting a source's to its form."""

import gzip
import io
import struct

import numpy as np
import pillow_heif
import pytest
from PIL import ExifTags, Image, ImageCms, ImageDraw, ImageOps
from scipy.ndimage import label

from benchmarks.pages import number
from benchmarks.pictures import KINDS, save
from digitlab.errors import DigitlabError
from digitlab.pictures.fitting import as_it_stands, single_image
from digitlab.pictures.opening import open_pages, open_picture
from digitlab.records.image_format import MNIST_FORMAT
from digitlab.sources.decode import decode
from tests.helpers import write_pictures

RAMP = np.add.outer(np.arange(60) * 2, np.arange(40) * 3).astype(np.uint8)  # no two sides alike


def grey_of(source):
    [page] = open_pages(source)
    return page.grey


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
    assert np.abs(grey_of(path) - expected).max() < 6
    assert np.abs(open_picture(path.read_bytes(), 800).grey - expected).max() < 6


def test_a_mistyped_tag_is_no_damage():
    tags = struct.pack("<HHII", 0x0112, 3, 1, 6) + struct.pack("<HHI4s", 0x011A, 2, 3, b"72\0\0")
    exif = b"Exif\0\0II*\0" + struct.pack("<IH", 8, 2) + tags + bytes(4)
    grey = grey_of(saved(Image.fromarray(RAMP), "JPEG", exif=exif))
    assert np.abs(grey - np.rot90(RAMP, -1)).max() < 6


@pytest.mark.parametrize(("white", "kind"), [(1, "f4"), (255, "f4"), (4095, "u2"), (65535, "u2")])
def test_any_depth_gives_the_full_range(white, kind):
    picture = Image.fromarray((RAMP / 255 * white).astype(kind))
    assert np.abs(grey_of(saved(picture, "TIFF")) - RAMP).max() < 1


def test_lab_and_heic():
    pillow_heif.register_heif_opener()  # This lets the test save one.
    colour = Image.fromarray(RAMP).convert("RGB")
    spaces = ImageCms.createProfile("sRGB"), ImageCms.createProfile("LAB")
    lab = ImageCms.applyTransform(colour, ImageCms.buildTransform(*spaces, "RGB", "LAB"))
    for content in saved(lab, "TIFF"), saved(colour, "HEIF", quality=95):
        assert np.abs(grey_of(content) - RAMP).max() < 12


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.slow
def test_each_kind_of_picture_becomes_an_image_of_its_digit(shipped, sample, tmp_path, kind):
    digits = [np.flatnonzero(sample.labels == label)[3] for label in range(10)]
    pictures = (
        open_picture(path.read_bytes(), 800).grey
        for path in save(kind, sample.images[digits], tmp_path)
    )
    images = np.array([single_image(grey, MNIST_FORMAT) for grey in pictures])
    assert np.sum(shipped.network.scores(images).argmax(axis=1) == range(10)) >= 9


def test_other_things_than_handwriting_are_only_resized():
    grey = np.random.default_rng(0).integers(0, 256, (28, 28)).astype(np.float32)
    large = grey.repeat(3, axis=0).repeat(2, axis=1)
    assert np.array_equal(as_it_stands(large, MNIST_FORMAT | {"handwriting": False}), grey)


def test_a_file_and_its_pil_image_give_the_same_pixels():
    noise = np.random.default_rng(0).integers(0, 256, (2500, 300, 3), np.uint8)
    content = saved(Image.fromarray(noise), "JPEG")
    assert np.array_equal(grey_of(content), grey_of(Image.open(io.BytesIO(content))))


@pytest.mark.parametrize(
    ("strokes", "parts"),
    [
        ([(15, 40, 65, 40), (40, 22, 41, 23), (40, 57, 41, 58)], 3),
        ([(40, 25, 41, 26), (40, 54, 41, 55)], 2),
        ([(15, 30, 65, 30), (15, 50, 65, 50)], 2),
        ([(40, 40, 41, 41)], 1),
    ],
    ids=["divide", "colon", "equals", "dot"],
)
def test_a_character_keeps_all_its_parts(strokes, parts):
    picture = Image.new("L", (80, 80), 240)
    for stroke in strokes:
        ImageDraw.Draw(picture).line(stroke, 20, 4)
        ImageDraw.Draw(picture).circle(stroke[:2], 2, 20)
    assert label(single_image(np.asarray(picture, np.float32), MNIST_FORMAT) > 80)[1] == parts


def test_real_signs_keep_their_dots(test_data):
    signs = decode(test_data / "sources/signs.zip")
    parts = {name: set() for name in signs.classes}
    for image, position in zip(signs.images, signs.labels, strict=True):
        parts[signs.classes[position]].add(label(image > 60)[1])
    assert parts == {"divide": {3}, "dot": {1}, "minus": {1}}


def test_pictures_of_whole_numbers_are_refused_as_a_source(sample, tmp_path):
    generator = np.random.default_rng(0)
    for name in "75", "20":
        (tmp_path / name).mkdir()
        for n in range(5):
            digits = [sample.images[sample.labels == int(digit)][n] for digit in name]
            ink = number(digits, generator, 40)
            Image.fromarray((255 - 255 * ink).astype(np.uint8)).save(tmp_path / f"{name}/{n}.png")
    with pytest.raises(DigitlabError, match="such as 20, 75 hold several characters"):
        decode(tmp_path)
    (tmp_path / "source.yaml").write_text("handwriting: true")
    assert decode(tmp_path).classes == ["20", "75"]


def test_a_packed_picture_is_refused_at_the_limit(sample, tmp_path):
    write_pictures(tmp_path, sample, {"a": 3, "b": 3})
    (tmp_path / "a/bomb.png").write_bytes(gzip.compress(bytes(2**24)) * 320)  # 5 GiB
    with pytest.raises(DigitlabError, match=r"a/bomb\.png is past a picture's limit of 256 MiB"):
        decode(tmp_path)
