import json
import shutil
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

from benchmarks.pictures import KINDS, save
from digitlab.model.file import Model, shipped_model
from digitlab.pictures.fitting import fit
from digitlab.pictures.opening import PictureError, open_picture
from digitlab.pictures.quick import padded, percentiles
from digitlab.predict import predict, predict_all
from digitlab.settings.recipes import BEST
from digitlab.sources.decode import decode
from digitlab.support.errors import DigitlabError
from digitlab.support.form import MNIST_FORM
from digitlab.training.engines import choose_engine
from tests.helpers import ROOT, Project


@pytest.fixture(scope="module")
def model():
    return Model.load(shipped_model())


@pytest.mark.parametrize("kind", KINDS)
def test_each_kind_of_picture_is_read(model, sample, tmp_path, kind):
    digits = [np.flatnonzero(sample.labels == label)[3] for label in range(10)]
    answers = predict_all(save(kind, sample.images[digits], tmp_path), model)
    assert sum(answer.predicted == str(label) for label, answer in enumerate(answers)) >= 9


def test_real_handwriting(model, test_data):
    paths = sorted((test_data / "handwriting").rglob("*.png"))
    answers = predict_all(paths, model)
    assert len(answers) == 110
    assert sum(answer.predicted == answer.path.name[0] for answer in answers) >= 109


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


@pytest.mark.parametrize(
    "kind", ["photo, uneven light", "photo, dark and flat", "faint 32 x 32 JPEG"]
)
def test_bare_paper_is_blank(tmp_path, kind, monkeypatch):
    monkeypatch.setattr(
        "benchmarks.pictures.write", lambda _, __, size, *a, **k: np.zeros(size[::-1])
    )
    for path in save(kind, [None] * 4, tmp_path):
        with pytest.raises(PictureError, match="blank"):
            fit(open_picture(path), MNIST_FORM)


def test_any_small_picture_gives_an_image_or_our_error():
    generator, fitted = np.random.default_rng(0), 0
    for _ in range(300):
        shape = generator.integers(1, 40, 2)
        grey = np.float32(255) * (generator.random(shape) < generator.random() ** 2)
        grey[: generator.integers(0, 8)] = generator.integers(256)
        try:
            image = fit(grey, MNIST_FORM)
        except PictureError:
            continue
        fitted += 1
        assert (image.shape, image.max()) == ((28, 28), 255)
    assert fitted > 50


def test_other_things_than_handwriting_are_only_resized():
    grey = np.random.default_rng(0).integers(0, 256, (28, 28)).astype(np.float32)
    large = grey.repeat(3, axis=0).repeat(2, axis=1)
    assert np.array_equal(fit(large, MNIST_FORM | {"handwriting": False}), grey)


def test_a_model_of_format_1_still_opens(test_picture):
    prediction = predict(test_picture, ROOT / "tests/data/model-format-1.npz")
    assert prediction.predicted == "7"
    assert prediction.input.shape == (7, 7)


def test_a_file_that_is_no_model_is_refused(model, tmp_path):
    path = tmp_path / "model.npz"
    model.save(path)
    arrays = dict(np.load(path))
    for change, message in ({"format": 3}, "Upgrade"), ({"weights_1": np.ones((3, 3))}, "damaged"):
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


def test_the_shipped_model_is_bests_and_as_good_as_it_says(model, test_data):
    data, network = decode(test_data / "mnist"), model.network
    assert network.convolutions == BEST["train"]["convolutions"]
    tests = data.images[data.for_test], data.labels[data.for_test]
    assert network.accuracy(*tests, choose_engine(True)) == model.test_accuracy > 0.996


def test_the_quick_stand_ins_agree_with_numpy():
    image = np.random.default_rng(0).random((7, 4), np.float32)
    assert percentiles(image, 0, 10, 50, 100) == pytest.approx(
        np.percentile(image, [0, 10, 50, 100])
    )
    assert np.array_equal(padded(image, 5), np.pad(image, 5))
    assert np.array_equal(padded(image, 5, edge=True), np.pad(image, 5, "edge"))


def test_a_bold_digit_is_not_blank(model, test_data):
    answers = predict_all(sorted((test_data / "failing").glob("1-*.png")), model)
    assert [getattr(answer, "predicted", answer) for answer in answers] == ["1", "1"]


def test_a_tables_rows_are_read_on_the_scale_of_the_models_source(model, sample, tmp_path):
    images, here = sample.images[:200], Project(tmp_path)
    levels = {"low": -1, "high": 1, "dark": True, "transposed": True}
    replace(model, form=model.form | {"levels": levels}).save(tmp_path / "odd.npz")
    np.savetxt(tmp_path / "plain.csv", images.reshape(200, -1), "%d", ",")
    np.savetxt(tmp_path / "odd.txt", 1 - images.swapaxes(1, 2).reshape(200, -1) / 127.5, "%.4f")
    for arguments in ["plain.csv"], ["odd.txt", "--model", "odd.npz"]:
        here.run("digitlab", "predict", *arguments, "--csv", "answers.csv")
        answers = [(int(row["ImageId"]), int(row["Label"])) for row in here.rows("answers.csv")]
        assert answers == list(enumerate(model.network.scores(images).argmax(axis=1), start=1))
    assert (
        "scale" in here.run("digitlab", "predict", "odd.txt", "--csv", "a.csv", fails=True).stderr
    )
    assert "--csv" in here.run("digitlab", "predict", "plain.csv", fails=True).stderr
