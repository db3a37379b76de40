"""The command `predict`, its Python interface, and model files."""

import json
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFont

from benchmarks.pages import numbers, page
from benchmarks.pictures import BLUE
from digitlab.errors import DigitlabError
from digitlab.model.file import Model, shipped_model
from digitlab.model.scoring import choose_engine
from digitlab.predict import PictureError, load_model, predict
from digitlab.settings.recipes import BEST
from digitlab.sources.decode import decode
from tests.helpers import ROOT, Project, write_pictures


def test_a_picture_in_the_models_form_gets_validates_answer(finished, sample, tmp_path):
    rows = [row for row in finished.rows("data/predictions.csv") if row["split"] == "test"]
    for row in rows:
        image = sample.images[sample.for_test][int(row["index"])]
        Image.fromarray(image).save(tmp_path / f"{row['index']}.png")
    records = json.loads(finished.run("digitlab", "predict", tmp_path, "--json").stdout)
    by_path = {record["path"]: record for record in records}
    for row in rows:
        record = by_path[str(tmp_path / f"{row['index']}.png")]
        assert record["predicted"] == row["predicted"]
        assert record["scores"][row["label"]] == pytest.approx(float(row["label_score"]), abs=2e-6)


def test_bad_pictures_are_named_and_do_not_stop_the_others(project, test_picture, tmp_path):
    folder = tmp_path / "мои цифры"
    folder.mkdir()
    shutil.copy(test_picture, folder)
    Image.new("RGB", (300, 200), "white").save(folder / "blank.png")
    Image.new("RGBA", (30, 20)).save(folder / "clear.png")
    Image.new("1", (10_000, 9_000)).save(folder / "huge.png")
    (folder / "cut.png").write_bytes(test_picture.read_bytes()[:100])
    (folder / "text.jpg").write_text("hello")
    project.set("preprocess", size=14)  # the model carries its own preprocessing

    done = project.run(
        "digitlab", "predict", folder, "gone.png", "--picture", "saw.png", fails=True
    )
    assert done.stdout.splitlines()[1].split()[2] == "7"
    assert f"{project.scores['test']['accuracy']:.1%} of its 1,000 test images" in done.stdout
    assert f"Model: {project.root / 'data/model.npz'}" in done.stdout
    assert f"--model {project.root / 'models/mnist.npz'}" in done.stdout
    causes = {"blank.png": "it is blank", "clear.png": "it is blank", "cut.png": "it is damaged"}
    causes |= {"huge.png": "it is past the limit", "text.jpg": "it is not", "gone.png": "No such"}
    assert [name for name, cause in causes.items() if f"{name}: {cause}" not in done.stderr] == []
    assert (project.root / "saw.png").exists()


@pytest.mark.slow
def test_a_page_in_the_table_the_json_the_files_and_the_picture(sample, shipped, tmp_path):
    plain = (shipped.network.scores(sample.images[:100]).max(axis=1) > 0.85) & (
        sample.labels[:100] != 1
    )
    digits = sample.images[:100][plain], sample.labels[:100][plain]
    picture, text = page(*digits, np.random.default_rng(0), lines=2)
    ImageDraw.Draw(picture).text((1120, 510), "g", BLUE, ImageFont.load_default(75), "mm")
    picture.save(tmp_path / "page.png")
    here = Project(tmp_path)
    run = partial(here.run, "digitlab", "predict", "page.png")
    options = "--json", "--picture", "seen.png", "--numbers", "numbers.csv", "--crops", "crops"
    [record] = json.loads(run(*options).stdout)
    assert record["predicted"][:-1].strip() == text
    assert (record["sure"], "scores" in record) == (False, False)
    assert [each["sure"] for each in record["characters"]] == [True] * 20 + [False]
    places = [(each["page"], each["line"], each["sure"]) for each in record["numbers"]]
    assert places == [(1, 1, True)] * 2 + [(1, 2, True)] * 2 + [(1, 2, False)]

    for row, number in zip(here.rows("numbers.csv"), record["numbers"], strict=True):
        assert (row.pop("path"), row.pop("predicted").lstrip("'")) == (
            "page.png",
            number["predicted"],
        )
        assert {name: json.loads(cell) for name, cell in row.items()}.items() <= number.items()
    crops = sorted((tmp_path / "crops").glob("*/*.png"))
    assert {crop.parent.name for crop in crops} == set(record["predicted"]) - set(" \n")
    as_read = [
        answer.predicted == crop.parent.name
        for answer, crop in zip(predict(crops, shipped_model()), crops, strict=True)
    ]
    assert sum(as_read) >= len(crops) - 1 >= 15

    # The writing is untouched, and each answer stands beside the page, in the colour of its doubt.
    seen = np.asarray(Image.open(tmp_path / "seen.png"), int)[52:, 10:]
    for each in record["numbers"]:
        left, top, right, bottom = each["box"]
        writing = np.asarray(picture.convert("RGB"))[top:bottom, left:right]
        assert np.array_equal(seen[top:bottom, left:right], writing)
        red, green, _ = seen[top:bottom, 1202 + left : 1202 + right].mean(axis=(0, 1))
        assert (green > red) == each["sure"]
    first, second = run().stdout.splitlines()[1:3]
    assert first.split()[:4] == ["page.png", *text.split()[:2], "yes"]
    assert " NO " in second
    assert second.endswith(f"not sure of {record['predicted'][-1]}")


@pytest.mark.slow
def test_a_csv_file_keeps_answers_as_text_and_names_each_problem(tmp_path):
    (tmp_path / "in").mkdir()
    texts = ["007", "10:30", "12.5", "3-4", "42"]
    for text in texts:
        picture = Image.new("L", (400, 150), 240)
        ImageDraw.Draw(picture).text((60, 30), text, 20, ImageFont.load_default(70))
        picture.save(tmp_path / f"in/{texts.index(text)}.png")
    (tmp_path / "in/2-broken.png").write_text("hello")
    (tmp_path / "in/letter.docx").write_text("hello")
    here = Project(tmp_path)
    for _ in range(2):  # its own earlier answers may be replaced, and the user's table may not
        done = here.run("digitlab", "predict", "in", "--csv", "in/answers.csv", fails=True)
        assert "were not read: in/letter.docx\n" in done.stderr
    rows = here.rows("in/answers.csv")
    assert [row["predicted"] for row in rows] == ["'007", "'10:30", "", "12.5", "'3-4", "42"]
    assert [row["problem"][:19] for row in rows] == ["", "", "it is not a picture", "", "", ""]
    (tmp_path / "in/answers.csv").write_text("name,mark")
    done = here.run("digitlab", "predict", "in", "--csv", "in/answers.csv", fails=True)
    assert "would overwrite" in done.stderr


def test_answers_are_written_as_they_come(sample, tmp_path):
    write_pictures(tmp_path / "scans", sample, {"0": 150, "1": 150})
    command = [sys.executable, "-m", "digitlab", "predict", "scans", "--numbers", "n.csv"]
    with subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.PIPE) as process:
        for _ in range(4):
            process.stdout.readline()
        process.terminate()
    assert process.returncode == 143
    assert 3 <= len(Project(tmp_path).rows("n.csv")) < 300


def test_a_folder_of_class_folders_gets_its_own_accuracy(sample, tmp_path):
    write_pictures(tmp_path / "scans", sample, {"0": 3, "1": 3, "7": 2, "unsorted": 1})
    Image.new("L", (50, 50), 255).save(tmp_path / "scans/0/empty.png")
    here = Project(tmp_path)
    arguments = "scans", "--csv", "answers.csv", "--picture", "all.png"
    text = here.run("digitlab", "predict", *arguments, fails=True).stdout
    assert "Accuracy on scans, by its folders' names: 66.7% (6 of 9)" in text
    assert "1 more are in no folder" in text
    assert "test images" not in text
    assert "".join(row["predicted"] for row in here.rows("answers.csv")) == "000111223"


@pytest.mark.slow
def test_every_way_to_give_pictures(sample, test_picture, shipped, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    images = sample.images[sample.for_test][:50]
    expected = shipped.network.scores(images).argmax(axis=1).astype(str).tolist()
    first, colour = images[0], np.dstack([255 - images[0].repeat(3, 0).repeat(3, 1)] * 3)
    files = test_picture, str(test_picture), test_picture.read_bytes(), Image.open(test_picture)
    singles = *files, first, first / 255, first > 127, first.ravel(), colour, colour / 255
    assert [predict(each).predicted for each in singles] == ["7"] * len(singles)
    assert [answer.predicted for answer in predict(singles)] == ["7"] * len(singles)
    for batch in images, images / 255, images[:, None], images[..., None], images.reshape(50, -1):
        assert [answer.predicted for answer in predict(batch)] == expected
    assert predict([]) == []
    blank = predict(np.zeros((28, 28)))
    assert (blank.predicted, blank.sure, blank.scores) == ("", False, {})


@pytest.mark.parametrize(
    ("picture", "message"),
    [
        (np.linspace(-1, 1, 784), "from -1 to 1"),
        (np.full((9, 9), np.nan), "nan"),
        (np.full((9, 9), 4000), "0 to 255"),
        (np.zeros(5), "shape"),
        (np.full((9, 9), "a"), "must be numbers"),
        (7, "type int"),
        ([np.zeros((9, 9)), b"hello"], "picture 1: it is not a picture"),
        ("gone.png", "gone.png: No such file"),
    ],
)
def test_what_is_no_picture_is_refused(picture, message):
    with pytest.raises(PictureError, match=message):
        predict(picture, shipped_model())


@pytest.mark.slow
def test_a_model_loads_once_and_serves_threads(shipped, sample, tmp_path):
    shipped.save(path := tmp_path / "model.npz")
    reader = load_model(path)
    assert reader is load_model(str(path))
    pictures = [picture for picture, _ in numbers(sample.images, sample.labels, 24, 0.2)]
    with ThreadPoolExecutor(6) as pool:
        answers = list(pool.map(lambda each: predict(each, reader), pictures))
    assert answers == [predict(each, reader) for each in pictures]
    replace(shipped, classes=list("abcdefghij"), temperature=0.25).save(path)
    assert predict(sample.images[0], path).predicted == "abcdefghij"[sample.labels[0]]


def test_a_model_of_format_1_still_opens(test_picture):
    prediction = predict(test_picture, ROOT / "tests/data/model-format-1.npz")
    assert prediction.predicted == "7"
    assert prediction.characters[0].input.shape == (7, 7)


def test_a_file_that_is_no_model_is_refused(shipped, tmp_path):
    path = tmp_path / "model.npz"
    shipped.save(path)
    arrays = dict(np.load(path))
    for change, message in ({"format": 4}, "Upgrade"), ({"weights_1": np.ones((3, 3))}, "damaged"):
        np.savez(path, **arrays | change)
        with pytest.raises(DigitlabError, match=message):
            Model.load(path)
    np.savez(path, **arrays | {"about": str(arrays["about"]).replace('"relu"', '"swish"')})
    with pytest.raises(DigitlabError, match="uses the activation 'swish'"):
        Model.load(path)
    path.write_text("hello")
    with pytest.raises(DigitlabError, match="not a digitlab model"):
        Model.load(path)


def test_outside_a_project_the_shipped_model_reads(tmp_path, test_picture):
    text = Project(tmp_path).run("digitlab", "predict", test_picture).stdout
    assert text.splitlines()[1].split()[1] == "7"
    assert "models/mnist.npz" in text
    assert shipped_model().stat().st_size < 5_000_000


@pytest.mark.slow
def test_the_shipped_model_is_bests_and_as_good_as_it_says(shipped, test_data):
    data, network = decode(test_data / "mnist"), shipped.network
    assert network.architecture.convolutions == BEST["train"]["convolutions"]
    tests = data.images[data.for_test], data.labels[data.for_test]
    assert network.accuracy(*tests, choose_engine(compiled=True)) == shipped.test_accuracy > 0.996


@pytest.mark.slow
@pytest.mark.skipif(not (ROOT / "shipping/dvc.lock").exists(), reason="needs digitlab's own clone")
def test_the_shipped_model_is_what_its_pipeline_last_made():
    """If this fails, rebuild the model as docs/recipes.md says."""
    status = json.loads(Project(ROOT / "shipping").run("dvc", "status", "--json").stdout)
    changed = {
        path
        for changes in status.values()
        for change in changes
        for paths in (change.values() if isinstance(change, dict) else [[change]])
        for path in paths
    }
    assert changed <= {"drawn"}  # a clone lacks the images that lie between the two stages
    assert "shipping" not in Project(ROOT).run("dvc", "stage", "list", "--all").stdout


@pytest.mark.slow
def test_a_tables_rows_are_read_on_the_scale_of_the_models_source(shipped, sample, tmp_path):
    images, here = sample.images[:200], Project(tmp_path)
    levels = {"low": -1, "high": 1, "dark": True, "transposed": True}
    replace(shipped, image_format=shipped.image_format | {"levels": levels}).save(
        tmp_path / "odd.npz"
    )
    np.savetxt(tmp_path / "plain.csv", images.reshape(200, -1), "%d", ",")
    np.savetxt(tmp_path / "odd.txt", 1 - images.swapaxes(1, 2).reshape(200, -1) / 127.5, "%.4f")
    np.savetxt(tmp_path / "dark.csv", 255 - images.reshape(200, -1), "%d", ",")
    for arguments in ["plain.csv"], ["dark.csv"], ["odd.txt", "--model", "odd.npz"]:
        here.run("digitlab", "predict", *arguments, "--csv", "answers.csv")
        answers = [(int(row["ImageId"]), int(row["Label"])) for row in here.rows("answers.csv")]
        assert answers == list(enumerate(shipped.network.scores(images).argmax(axis=1), start=1))
    assert (
        "scale" in here.run("digitlab", "predict", "odd.txt", "--csv", "a.csv", fails=True).stderr
    )
    assert "--csv" in here.run("digitlab", "predict", "plain.csv", fails=True).stderr
    (tmp_path / "broken.png").write_text("hello")
    assert "--csv" not in here.run("digitlab", "predict", "broken.png", fails=True).stderr


def test_an_array_gives_the_answers_of_its_images_one_by_one(sample):
    model, images = load_model(shipped_model()), sample.images[:6].copy()
    images[2] = 255 - images[2]  # This one needs the long way, as a picture does.
    together, apart = predict(images, model), [predict(Image.fromarray(x), model) for x in images]
    assert [each.predicted for each in together] == [str(label) for label in sample.labels[:6]]
    for a, b in zip(together, apart, strict=True):
        assert a.numbers[0].box == b.numbers[0].box
        assert a.scores == pytest.approx(b.scores, abs=1e-5)
