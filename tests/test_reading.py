"""What the OCR and the shipped model read in pictures, and how surely."""

import io
import re
from dataclasses import replace
from itertools import groupby, product

import numpy as np
import pytest
from matplotlib.cbook import get_sample_data
from matplotlib.font_manager import findfont
from PIL import Image, ImageDraw, ImageFont, ImageOps

from benchmarks.answers import HELD_OUT, is_right, real_sets
from benchmarks.pages import (
    PAPERS,
    digits_of,
    edit_distance,
    letters,
    number,
    numbers,
    page,
    spaced_digits,
)
from benchmarks.pictures import BLACK, KINDS, WHITE, paint, save
from digitlab.model.calibration import confidences, fit_temperature
from digitlab.pictures.fitting import single_image
from digitlab.pictures.opening import open_picture
from digitlab.predict import PictureError, Reader, predict
from digitlab.reading.ocr import BLANK, SYMBOLS, Token, text_probability
from digitlab.records.image_format import MNIST_FORMAT

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def read(shipped):
    reader = Reader(shipped)
    return lambda pictures: predict(pictures, reader)


@pytest.fixture(scope="module")
def digits(sample):
    return sample.images[sample.for_test], sample.labels[sample.for_test]


def errors(read, examples):
    pictures, texts = zip(*examples, strict=True)
    answers = read(pictures)
    pairs = zip(answers, texts, strict=True)
    return answers, np.array(
        [edit_distance(digits_of(a.predicted), digits_of(b)) for a, b in pairs]
    )


def real(test_data, kind):
    return real_sets(test_data)[kind]


@pytest.mark.parametrize("kind", KINDS)
def test_each_kind_of_picture_is_read(read, sample, tmp_path, kind):
    chosen = [np.flatnonzero(sample.labels == label)[3] for label in range(10)]
    answers = read(save(kind, sample.images[chosen], tmp_path))
    assert sum(answer.predicted == str(label) for label, answer in enumerate(answers)) >= 9


@pytest.mark.parametrize(("touching", "least"), [(0, 0.95), (0.2, 0.8)])
def test_numbers_are_read_whole(read, digits, touching, least):
    assert np.mean(errors(read, numbers(*digits, 200, touching))[1] == 0) >= least


KNOWN_MISREADINGS = {
    ("squared", 0): "the OCR takes an open 4 for 41",
    ("boxed", -8): "the sides of two slanted boxes part a number",
}


@pytest.mark.parametrize("slant", [0, -8])
@pytest.mark.parametrize("paper", PAPERS)
def test_a_page_is_read_in_order(read, digits, paper, slant, request):
    if (paper, slant) in KNOWN_MISREADINGS:
        request.applymarker(pytest.mark.xfail(reason=KNOWN_MISREADINGS[paper, slant]))
    picture, text = page(*digits, np.random.default_rng(1), paper, slant=slant)
    answer = read(picture)
    assert edit_distance(answer.predicted, text) <= 1
    assert [len(digits_of(line)) for line in answer.predicted.splitlines()] == [10] * 5


def test_boxes_are_in_the_pixels_of_a_large_picture(read, digits):
    picture = Image.new("L", (4000, 3000), 255)
    digit = Image.fromarray(255 - digits[0][0]).resize((560, 560), Image.BICUBIC)
    picture.paste(digit, (3000, 500))
    [character] = read(picture).characters
    expected = picture.point(lambda level: level < 140).getbbox()
    assert np.abs(np.subtract(character.box, expected)).max() < 20


@pytest.mark.parametrize(
    ("sign", "line"), [(".", (75, 88, 76, 89)), (",", (78, 84, 72, 104)), ("-", (62, 66, 88, 65))]
)
def test_punctuation_is_kept(read, digits, sign, line):
    left, right = (number(digits[0][n : n + 2], np.random.default_rng(0), 60) for n in (0, 2))
    mark = Image.new("F", (150, len(left)))
    ImageDraw.Draw(mark).line(line, 1, 6)
    ImageDraw.Draw(mark).circle(line[:2], 4, 1)
    ink = np.hstack([left[:, :-25], np.asarray(mark)[:, 55:95], right[:, 35:]])
    assert read(paint(ink, BLACK, WHITE)).predicted == f"72{sign}10"


def typeset(*parts):
    """Each part has a text, a size, a grey level and a place."""
    picture = Image.new("L", (900, 330), 235)
    for text, size, level, place in parts:
        ImageDraw.Draw(picture).text(place, text, level, ImageFont.load_default(size), "ls")
    return picture


@pytest.mark.parametrize(
    "text",
    [
        ".5",
        "-.25",
        "10:45",
        "5  -3",
        "12 34 56",
        "3.50 4.25",
        "1 1/2",
        "2,304.00",
        "555-0423",
        "(7+2)x3=27",
        "15%",
        "$12.50",
        "3/4",
        "23/05/2026",
    ],
)
def test_signs_that_change_a_numbers_value(read, text):
    assert read(typeset((text, 70, 25, (70, 180)))).predicted.split() == text.split()


@pytest.mark.parametrize("text", ["2^3", "82²", "4#7", "5b3"])
def test_another_sign_is_never_a_sure_digit(read, text):
    answer = read(typeset((text, 70, 25, (70, 180))))
    assert answer.predicted == text or not answer.sure


def test_a_division_sign_is_kept(read):
    picture = Image.new("L", (400, 200), 235)
    font = ImageFont.truetype(findfont("DejaVu Sans"), 70)  # Pillow's own font has no such sign
    ImageDraw.Draw(picture).text((70, 60), "8÷4", 25, font)
    assert read(picture).predicted == "8÷4"


def test_a_tall_slash_is_kept(read):
    picture = typeset(("3", 70, 25, (70, 180)), ("4", 70, 25, (170, 180)))
    ImageDraw.Draw(picture).line((155, 115, 120, 195), 25, 6)
    assert read(picture).predicted == "3/4"


def test_a_word_is_left_out_but_no_faint_or_small_number(read):
    assert read(typeset(("Name  4520", 70, 25, (70, 180)))).predicted == "4520"
    for other in ("475", 70, 160, (60, 280)), ("475", 40, 20, (60, 280)):
        assert read(typeset(("32", 170, 20, (60, 170)), other)).predicted == "32\n475"


def test_classes_with_long_names_do_not_run_together(shipped):
    reader = Reader(replace(shipped, classes=[f"d{n}" for n in range(10)]))
    assert predict(typeset(("4 7 2", 70, 25, (70, 180))), reader).predicted == "d4 d7 d2"


def test_a_narrow_crop_in_white_padding_is_no_stroke(read, digits):
    ink = number(digits[0][:1], np.random.default_rng(0), 45)[:, 15:-15]
    picture = Image.new("RGB", (160, 160), WHITE)
    picture.paste(paint(ink, BLACK, (150, 150, 150)), (55, 30))
    assert (read(picture).predicted, read(picture).sure) == ("7", True)


def test_real_cells_as_a_source_lose_their_boxes(shipped, test_data):
    paths, texts = zip(*real(test_data, "cells"), strict=True)
    images = np.array(
        [single_image(open_picture(path.read_bytes(), 800).grey, MNIST_FORMAT) for path in paths]
    )
    assert np.mean(shipped.network.scores(images).argmax(axis=1).astype(str) == texts) > 0.95


def test_real_pages(read, test_data):
    examples = real(test_data, "pages")
    answers, wrong = errors(read, examples)
    assert wrong.sum() <= 0.03 * sum(len(digits_of(text)) for _, text in examples)
    assert not any(answer.sure and error for answer, error in zip(answers, wrong, strict=True))
    shapes = [[*map(len, a.predicted.split())] for a in answers]
    assert shapes == [[*map(len, text.split())] for _, text in examples]


@pytest.mark.parametrize("degrees", [7, -12])
def test_the_edge_of_a_turned_sheet_hides_no_digit(read, test_data, degrees):
    pictures, texts = zip(*real(test_data, "pages"), strict=True)
    sheets = (ImageOps.exif_transpose(Image.open(path)).convert("L") for path in pictures)
    turned = [sheet.rotate(degrees, Image.BICUBIC, expand=True, fillcolor=205) for sheet in sheets]
    assert errors(read, zip(turned, texts, strict=True))[1].sum() <= 1


@pytest.mark.parametrize(
    ("kind", "exact", "sure", "right_if_sure"),
    [("logbook", 0.83, 0.52, 0.955), ("cheques", 0.81, 0.44, 0.94), ("cells", 0.97, 0.5, 0.99)],
)
def test_real_crops(read, test_data, kind, exact, sure, right_if_sure):
    paths, texts = zip(*real(test_data, kind)[HELD_OUT], strict=True)
    answers = read(paths)
    right = np.array([is_right(kind, a.predicted, t) for a, t in zip(answers, texts, strict=True)])
    is_sure = np.array([answer.sure for answer in answers])
    assert right.mean() >= exact
    assert is_sure.mean() >= sure
    assert right[is_sure].mean() >= right_if_sure


@pytest.mark.parametrize("kind", ["letters", "empty cells"])
def test_what_holds_no_digit_seldom_gets_a_sure_one(read, test_data, kind):
    answers = read([path for path, _ in real(test_data, kind)])
    assert np.mean([any(n.sure for n in answer.numbers) for answer in answers]) <= 0.03


def test_real_sums(read, test_data):
    assert sum(read(path).predicted == text for path, text in real(test_data, "photos")) >= 12


def test_awkward_pictures_are_seldom_wrong_and_sure(read, test_data):
    answers = [(path.name, read(path), text) for path, text in real(test_data, "made")]
    wrong = [name for name, a, text in answers if a.sure and not is_right("", a.predicted, text)]
    assert len(wrong) <= 1, wrong


def test_real_handwriting(read, test_data):
    paths = sorted((test_data / "handwriting").rglob("*.png"))
    answers, wrong = errors(read, [(path, path.name[0]) for path in paths])
    assert len(answers) == 110
    assert np.sum(wrong == 0) >= 109
    assert np.mean([answer.sure for answer in answers]) >= 0.9


def test_pictures_that_release_0_1_failed_on(read, test_data, forms):
    for path in [*(test_data / "failing").glob("*.png"), *(forms / "pictures").iterdir()]:
        if path.name == "0-bold-and-tight.png":  # it has the next test to itself
            continue
        first, *rest = path.stem.split("-")
        special = {"empty": "", "number": "".join(rest), "sheet": "\n".join(["0123456789"] * 4)}
        assert (path.name, read(path).predicted) == (path.name, special.get(first, first))


@pytest.mark.xfail(reason="what is left of the ring is taken for a frame, so nothing is read")
def test_a_bold_0_that_is_cropped_into_its_ink(read, forms):
    assert read(forms / "pictures/0-bold-and-tight.png").predicted == "0"


def test_an_enlarged_1_is_never_blank(read, digits):
    ones = [Image.fromarray(255 - x).resize((280, 280)) for x in digits[0][digits[1] == 1]]
    assert all(answer.characters for answer in read(ones))


@pytest.mark.parametrize(
    "kind", ["photo, uneven light", "photo, dark and flat", "faint 32 x 32 JPEG"]
)
def test_bare_paper_gets_no_answer(read, tmp_path, kind, monkeypatch):
    monkeypatch.setattr(
        "benchmarks.pictures.write", lambda _, __, size, *a, **k: np.zeros(size[::-1])
    )
    assert [answer.predicted for answer in read(save(kind, [None] * 4, tmp_path))] == [""] * 4


def test_letters_and_other_things_are_not_sure(read):
    answers = read(list(letters()))
    assert not any(answer.sure for answer in answers)
    portrait = Image.open(get_sample_data("grace_hopper.jpg"))
    corners = product(range(0, 400, 80), range(0, 480, 60))
    answers = read([portrait.crop((x, y, x + 120, y + 120)) for x, y in corners])
    assert np.mean([any(n.sure for n in answer.numbers) for answer in answers]) <= 0.03


def test_any_small_picture_gives_an_answer_and_an_image(read):
    generator, pictures = np.random.default_rng(0), []
    for _ in range(200):
        grey = 255 * (generator.random(generator.integers(1, 40, 2)) < generator.random() ** 2)
        grey[: generator.integers(0, 8)] = generator.integers(256)
        pictures.append(Image.fromarray(grey.astype(np.uint8)))
        assert single_image(grey.astype(np.float32), MNIST_FORMAT).max() in (0, 255)
    assert np.mean([answer.sure for answer in read(pictures)]) <= 0.05


def test_an_array_of_grey_and_alpha_is_one_picture(read):
    assert read(np.asarray(typeset(("42", 70, 25, (70, 180))).convert("LA"))).predicted == "42"


def test_another_scripts_character_is_neither_split_nor_doubted(shipped):
    """This model's classes have the digits' names, but not their shapes."""
    reader = Reader(replace(shipped, classes=list("5678901234")))
    picture = Image.new("L", (120, 120), 255)
    ImageDraw.Draw(picture).line((45, 25, 40, 95), 0, 6)
    ImageDraw.Draw(picture).line((70, 25, 75, 95), 0, 6)
    assert predict(picture, Reader(shipped)).predicted == "11"
    [character] = predict(picture, reader).characters
    assert np.array_equal(character.image, single_image(np.asarray(picture, "f4"), MNIST_FORMAT))


@pytest.mark.parametrize("power", [0.3, 3])
def test_calibration_undoes_too_little_confidence_and_too_much(power):
    generator = np.random.default_rng(0)
    chances = generator.dirichlet(np.full(5, 0.3), 20_000)
    labels = (chances.cumsum(axis=1) < generator.random((len(chances), 1))).sum(axis=1)
    scores = (chances**power).astype(np.float32)
    temperature = fit_temperature(scores, labels)
    assert temperature == pytest.approx(power, rel=0.06)
    assert np.abs(confidences(scores, temperature) - chances.max(axis=1)).max() < 0.03


def test_the_articles_model_knows_how_often_it_is_right(finished, digits):
    answers = predict(digits[0], finished.root / "data/model.npz")
    right = np.array([a.predicted for a in answers]) == digits[1].astype(str)
    chances = np.array([answer.characters[0].confidence for answer in answers])
    for some in chances < 0.6, chances > 0.9:
        assert chances[some].mean() == pytest.approx(right[some].mean(), abs=0.08)


def test_a_users_model_answers_for_each_clean_digit(finished, read):
    picture = typeset(("0123456789", 70, 25, (70, 180)))
    answer = predict(picture, finished.root / "data/model.npz")
    own = "".join(max(each.scores, key=each.scores.get) for each in answer.characters)
    assert answer.predicted == own != read(picture).predicted == "0123456789"
    assert not answer.sure
    assert all(each.predicted == str(n) for n, each in enumerate(answer.characters) if each.sure)
    answer = predict(typeset(("Name  12.5", 70, 25, (70, 180))), finished.root / "data/model.npz")
    assert re.fullmatch(r"\d\d\.\d", answer.predicted)


def test_a_model_of_another_script_reads_a_line(shipped):
    reader = Reader(replace(shipped, classes=list("abcdefghij")))
    assert predict(typeset(("4072    935", 70, 25, (70, 180))), reader).predicted == "eahc jdf"


@pytest.mark.parametrize("degrees", [90, 180, 270, 25])
def test_a_page_is_turned_and_its_boxes_are_not(read, digits, degrees):
    picture, text = page(*digits, np.random.default_rng(1), lines=3)
    turned = picture.convert("L").rotate(degrees, Image.BICUBIC, expand=True, fillcolor=190)
    answer = read(turned)
    assert edit_distance(answer.predicted, text) <= 1
    pixels = np.asarray(turned)
    assert all(np.ptp(pixels[each.box.slices]) > 50 for each in answer.characters)


def test_a_sideways_table_is_turned(read):
    rows = [["31", "12.50", "407"], ["118", "0.99", "26"], ["75", "1,200", "930"]] * 2
    picture = Image.new("L", (900, 520), 255)
    draw = ImageDraw.Draw(picture)
    for row, column in product(range(6), range(3)):
        left, top = 30 + 280 * column, 40 + 70 * row
        draw.rectangle((left, top, left + 280, top + 70), outline=0, width=2)
        draw.text((left + 260, top + 35), rows[row][column], 0, ImageFont.load_default(36), "rm")
    assert read(picture.rotate(90, expand=True)).predicted == "\n".join(map(" ".join, rows))


@pytest.mark.parametrize("kind", ["TIFF", "PDF"])
def test_every_page_is_read(read, kind):
    first, *others = (typeset((text, 70, 25, (70, 180))) for text in ("12  -7.5", "", "340"))
    first.save(file := io.BytesIO(), kind, save_all=True, append_images=others)
    answer = read(file.getvalue())
    assert answer.predicted == "12 -7.5\n\n340"
    assert [(number.page, number.line) for number in answer.numbers] == [(1, 1), (1, 1), (3, 1)]


def test_a_ruled_line_parts_two_numbers(read):
    picture = typeset(("307", 60, 25, (150, 180)), ("45", 60, 25, (261, 180)))
    assert read(picture).predicted == "30745"
    ImageDraw.Draw(picture).line((257, 90, 257, 230), 25, 3)
    assert read(picture).predicted == "307 45"


def test_a_dense_page_of_spaced_digits(read, digits):
    picture, text = spaced_digits(*digits, np.random.default_rng(0), 10, 20, 40, 1)
    assert edit_distance(digits_of(read(picture).predicted), digits_of(text)) <= 4


def test_a_page_past_the_limit_is_refused(read, monkeypatch):
    monkeypatch.setattr("digitlab.reading.reader.MOST_TEXT", 500)
    with pytest.raises(PictureError, match="more text than the limit"):
        read(typeset(("12", 70, 25, (70, 100)), ("34", 70, 25, (70, 280))))


def test_a_texts_probability_is_the_sum_over_all_ways_to_spell_it():
    used = [SYMBOLS.index(text) for text in ("-", ".", BLANK)]
    probabilities = np.zeros((6, len(SYMBOLS)), np.float32)
    probabilities[:, used] = np.random.default_rng(0).dirichlet(np.ones(3), 6)
    expected = 0
    for path in product(used, repeat=6):
        if "".join(SYMBOLS[symbol] for symbol, _ in groupby(path)).replace(BLANK, "") == "--.":
            expected += probabilities[range(6), path].prod()
    tokens = [Token(text, frames=slice(2 * n, 2 * n + 1)) for n, text in enumerate("--.")]
    assert text_probability(probabilities, tokens, tokens) == pytest.approx(expected, rel=1e-5)
