"""What the shipped networks read in pictures, and how surely."""

import csv
from dataclasses import replace

import numpy as np
import pytest
from digitlab.pictures.single import single_image
from digitlab.reading.judge import LETTER, MISCUT, NOTHING, judge
from digitlab.synthetic.lessons import lessons
from digitlab.synthetic.paper import things
from PIL import Image, ImageDraw, ImageFont, ImageOps

from benchmarks.pages import PAPERS, digits_of, edit_distance, letters, number, numbers, page
from benchmarks.pictures import BLACK, KINDS, WHITE, paint, save
from digitlab.model.calibration import confidences, fit_temperature
from digitlab.pictures.opening import open_picture
from digitlab.predict import Reader, predict
from digitlab.support.form import MNIST_FORM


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


def real(test_data, folder):
    rows = csv.DictReader((test_data / "real/answers.csv").read_text().splitlines())
    return [
        (test_data / "real" / r["file"], r["text"]) for r in rows if r["file"].startswith(folder)
    ]


@pytest.mark.parametrize("kind", KINDS)
def test_each_kind_of_picture_is_read(read, sample, tmp_path, kind):
    chosen = [np.flatnonzero(sample.labels == label)[3] for label in range(10)]
    answers = read(save(kind, sample.images[chosen], tmp_path))
    assert sum(answer.predicted == str(label) for label, answer in enumerate(answers)) >= 9


@pytest.mark.parametrize(("touching", "least"), [(0, 0.95), (0.2, 0.8)])
def test_numbers_are_read_whole(read, digits, touching, least):
    assert np.mean(errors(read, numbers(*digits, 200, touching))[1] == 0) >= least


@pytest.mark.parametrize("slant", [0, -8])
@pytest.mark.parametrize("paper", PAPERS)
def test_a_page_is_read_in_order(read, digits, paper, slant):
    picture, text = page(*digits, np.random.default_rng(1), paper, slant=slant)
    answer = read(picture)
    assert edit_distance(answer.predicted, text) <= 1
    assert [len(line) for line in answer.lines] == [10] * 5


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


@pytest.mark.parametrize("text", [".5", "-.25", "10:45", "5  -3", "2,304.00", "555-0423"])
def test_signs_that_change_a_numbers_value(read, text):
    assert read(typeset((text, 70, 25, (70, 180)))).predicted.split() == text.split()


@pytest.mark.parametrize("text", ["3/4", "23/05/2026", "2*3"])
def test_another_sign_is_never_a_sure_digit(read, text):
    answer = read(typeset((text, 70, 25, (70, 180))))
    assert answer.predicted == text or not answer.sure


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
    paths, texts = zip(*(each for each in real(test_data, "cells") if each[1]), strict=True)
    images = np.array([single_image(open_picture(path).grey, MNIST_FORM) for path in paths])
    assert np.mean(shipped.network.scores(images).argmax(axis=1).astype(str) == texts) > 0.95


def test_real_pages(read, test_data):
    examples = real(test_data, "pages")
    answers, wrong = errors(read, examples)
    assert wrong.sum() <= 0.03 * sum(len(digits_of(text)) for _, text in examples)
    assert not any(answer.sure and error for answer, error in zip(answers, wrong, strict=True))
    shapes = [[*map(len, a.predicted.split())] for a in answers]
    assert shapes == [[*map(len, text.replace("/", " ").split())] for _, text in examples]


@pytest.mark.parametrize("degrees", [7, -12])
def test_the_edge_of_a_turned_sheet_hides_no_digit(read, test_data, degrees):
    pictures, texts = zip(*real(test_data, "pages"), strict=True)
    sheets = (ImageOps.exif_transpose(Image.open(path)).convert("L") for path in pictures)
    turned = [sheet.rotate(degrees, Image.BICUBIC, True, fillcolor=205) for sheet in sheets]
    assert errors(read, zip(turned, texts, strict=True))[1].sum() <= 1


def test_real_cells(read, test_data):
    examples = real(test_data, "cells")
    answers, wrong = errors(read, examples)
    sure, empty = np.array(
        [(a.sure, not text) for a, (_, text) in zip(answers, examples, strict=True)]
    ).T
    assert sure[empty].mean() <= 0.05
    assert np.mean(wrong[sure] == 0) >= 0.99
    assert sure[~empty].mean() > 0.5


def test_real_cheques(read, test_data):
    assert np.mean(errors(read, real(test_data, "cheques")[::3])[1] == 0) >= 0.5


def test_real_handwriting(read, test_data):
    paths = sorted((test_data / "handwriting").rglob("*.png"))
    answers, wrong = errors(read, [(path, path.name[0]) for path in paths])
    assert len(answers) == 110
    assert np.sum(wrong == 0) >= 109
    assert np.mean([answer.sure for answer in answers]) >= 0.9


def test_pictures_that_release_0_1_failed_on(read, test_data, forms):
    for path in [*(test_data / "failing").glob("*.png"), *(forms / "pictures").iterdir()]:
        first, *rest = path.stem.split("-")
        special = {"empty": "", "number": "".join(rest), "sheet": "\n".join(["0123456789"] * 4)}
        assert (path.name, read(path).predicted) == (path.name, special.get(first, first))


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
    assert all(answer.characters for answer in answers)
    assert np.mean([answer.sure for answer in answers]) <= 0.2
    answers = read([things((90, 120), np.random.default_rng(seed)) for seed in range(40)])
    assert np.mean([any(c.sure for c in answer.characters) for answer in answers]) <= 0.05


def test_any_small_picture_gives_an_answer_and_an_image(read):
    generator, pictures = np.random.default_rng(0), []
    for _ in range(200):
        grey = 255 * (generator.random(generator.integers(1, 40, 2)) < generator.random() ** 2)
        grey[: generator.integers(0, 8)] = generator.integers(256)
        pictures.append(Image.fromarray(grey.astype(np.uint8)))
        assert single_image(grey.astype(np.float32), MNIST_FORM).max() in (0, 255)
    assert np.mean([answer.sure for answer in read(pictures)]) <= 0.05


def test_another_scripts_character_is_neither_split_nor_doubted(shipped):
    """This model's classes have the digits' names, but not their shapes."""
    reader = Reader(replace(shipped, classes=list("5678901234")))
    picture = Image.new("L", (120, 120), 255)
    ImageDraw.Draw(picture).line((45, 25, 40, 95), 0, 6)
    ImageDraw.Draw(picture).line((70, 25, 75, 95), 0, 6)
    assert predict(picture, Reader(shipped)).predicted == "11"
    [character] = predict(picture, reader).characters
    assert np.array_equal(character.image, single_image(np.asarray(picture, "f4"), MNIST_FORM))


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


def test_the_judge_agrees_with_fresh_lessons(shipped, digits):
    (views, kinds), (images, labels) = (zip(*x, strict=True) for x in lessons(*digits, 120, 0))
    assert set(kinds) == {*range(10), LETTER, MISCUT, NOTHING}
    assert np.mean(judge(list(views)).argmax(axis=1) == kinds) > 0.9
    assert np.mean(shipped.network.scores(np.array(images)).argmax(axis=1) == labels) > 0.93
