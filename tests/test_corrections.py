"""`data/corrections.csv`, and starting from a trained model."""

import re
import shutil
from dataclasses import replace

import numpy as np
import pytest

from digitlab.errors import DigitlabError
from digitlab.evaluation.headline import headline
from digitlab.evaluation.results import Results
from digitlab.evaluation.suspects import find_suspects
from digitlab.model.file import Model, shipped_model
from digitlab.model.scoring import choose_engine
from digitlab.preprocessing.corrections import read_corrections
from digitlab.preprocessing.preprocess import preprocess
from digitlab.records.dataset import spell
from digitlab.settings.recipes import ADAPT
from digitlab.sources.decode import decode
from digitlab.training.starting import starting_weights
from digitlab.training.train import train
from tests.helpers import ROOT, preprocess_params, train_params

CLEAN = (
    "id,action,label,note\n{0},relabel,3,\n{1},drop,,blot\n{2},keep,,\n{3},relabel,2,\n{4},drop,,\n"
)
ROWS = [0, 1, 2, 6000, 6001]
SAVED = {
    "clean": CLEAN,
    "by a German spreadsheet": "\ufeff"
    + CLEAN.replace(",", ";").replace("3;", "3,0;").replace("\n", ";;\r\n;;;\r\n"),
    "titled, in capitals": "Our corrections\n\n" + CLEAN.upper().replace(",", "\t"),
    "with a note of two lines": CLEAN.replace("blot", '"a blot, so\ndrop it"'),
    "with labels that change nothing": CLEAN.replace("keep,,", "keep,4,") + "{2},relabel,4,",
    "pasted twice": CLEAN + CLEAN,
    "with more columns": "who," + CLEAN.replace("\n{", '\n"Anna, 7b", {'),
}


@pytest.fixture
def corrected(sample, tmp_path):
    def corrected(text, dataset=sample):
        (tmp_path / "c.csv").write_bytes(text.format(*spell(sample.ids[ROWS])).encode())
        return preprocess(dataset, preprocess_params(), read_corrections(tmp_path / "c.csv"))

    return corrected


@pytest.mark.parametrize("form", SAVED)
def test_only_the_named_images_change(sample, corrected, form):
    before, after = preprocess(sample, preprocess_params()), corrected(SAVED[form])
    stays = ~np.isin(before.rows, [1, 6001])
    assert np.array_equal(after.rows, before.rows[stays])
    assert np.array_equal(after.names, before.names[stays])
    changed = after.labels != before.labels[stays]
    assert dict(zip(after.rows[changed], after.labels[changed], strict=True)) == {0: 3, 6000: 2}
    assert sorted(after.rows[after.reviewed]) == [0, 2, 6000]
    assert after.notes == ["Corrections: 2 relabelled, 2 dropped and 1 kept."]


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("{2},relabel,cat,", "line 7: 'cat' is not one of the classes 0, 1"),
        ("{0},relabel,4,", "line 7 and line 2 say different things"),
        ("{1},keep,,", "line 7 and line 3 say different things"),
        ("{2},delete,,", "line 7: the action is 'delete'"),
        ("{2},keep,7,", "line 7: keep leaves the label '4', but the row says '7'"),
        ('{2},keep,,"odd\nabcdefghijkl,drop,,', "line 7: a quotation mark .* swallows"),
        ('{2},keep,,"odd\nabcdefghijkl,drop,,5"\n', "line 7: a quotation mark"),
        pytest.param('{2},keep,,"' + "x\n" * 2**21, "line 7: a quotation mark", id="huge"),
        ("17,drop,,", "line 7: '17' is no image's id"),
    ],
)
def test_a_bad_row_is_named_with_its_line(corrected, row, message):
    with pytest.raises(DigitlabError, match=message):
        corrected(CLEAN + row)


def test_a_near_copy_follows_a_correction_unless_it_has_its_own(sample, corrected):
    originals = sample.originals.copy()
    originals[[34, 6010, 11]] = 1, 6001, 0  # the rows 1 and 6001 are dropped, 0 relabelled
    dataset = replace(sample, originals=originals)
    [own] = spell(sample.ids[[34]])
    splits = corrected(CLEAN + f"{own},keep,,", dataset)
    labels = dict(zip(splits.rows, splits.labels, strict=True))
    assert labels[11] == 3
    assert labels.keys() & {1, 6001, 6010, 34} == {34}
    assert splits.is_counted[splits.rows == 34].tolist() == [True]


def test_rows_for_other_sources_are_counted_and_left_alone(corrected):
    splits = corrected(CLEAN + "abcdefghijkl,relabel,cat,\n")
    assert splits.notes[1].endswith("this source lacks: 1.")
    assert splits.corrections[-1] == ["abcdefghijkl", "relabel", "cat", ""]


def test_the_headline_also_judges_by_the_original_test_labels(corrected):
    splits = corrected(CLEAN)
    scores = np.eye(10, dtype=np.float32)[[*splits.labels, 9]]  # wrong on the one that was dropped
    text = headline(Results.of(splits, scores).summary())
    assert "reads 100.00% of the test images correctly (0 wrong of 999" in text
    assert "before any correction, it reads 99.80%" in text
    assert "correction" not in headline(Results(corrected(""), np.eye(10)[[0] * 3000]).summary())


@pytest.fixture
def adapted(monkeypatch):
    monkeypatch.chdir(ROOT)

    def adapted(dataset, **changes):
        splits, params = (
            preprocess(dataset, preprocess_params(ADAPT)),
            train_params(ADAPT, **changes),
        )
        examples = splits.examples("train"), splits.examples("validation")
        weights = starting_weights(params, splits)
        return splits, *train(params, *examples, len(splits.classes), weights=weights)

    return adapted


def test_with_no_epochs_the_pipeline_scores_the_shipped_model(project, sample):
    project.run("digitlab", "recipe", "adapt")
    project.set("preprocess", train_per_class=20, validation_per_class=20)
    project.set("train", epochs=0)
    project.repro()
    # It has learnt about nine in ten of the sample's 200 validation images.
    assert project.scores["validation"]["correct_of"][1] < 40
    shipped = Model.load(shipped_model()).network
    tests = sample.images[sample.for_test], sample.labels[sample.for_test]
    assert project.scores["test"]["accuracy"] == shipped.accuracy(
        *tests, choose_engine(compiled=True)
    )
    assert "The model was not trained" in (project.root / "plots/report.html").read_text("utf-8")

    shutil.copy(ROOT / "tests/data/model-format-1.npz", project.root / "models/mnist.npz")
    message = project.run("dvc", "repro", fails=True).stderr
    assert "needs preprocess.size: 7 (not 28), preprocess.threshold: 32 (not none)" in message


def test_no_figure_counts_an_image_that_the_starting_model_has_learnt(
    project, sample, tmp_path, test_picture
):
    def start_from_last_model(name, **preprocess):
        shutil.copy(project.root / "data/model.npz", project.root / "models" / name)
        project.set("train", start_from=f"models/{name}", epochs=1)
        project.set("preprocess", **preprocess)
        return project.run("dvc", "exp", "run", "--name", name[:-4]).stdout

    first = (project.root / "data/model.npz").stat().st_size
    assert "learnt 400 of the 1,000 validation" in start_from_last_model(
        "a.npz", train_per_class=60
    )
    rows = [row for row in project.rows("data/predictions.csv") if row["split"] == "validation"]
    counted = [row["label"] == row["predicted"] for row in rows if row["counted"] == "true"]
    assert project.scores["validation"]["correct_of"] == [sum(counted), 600]
    assert [row["counted"] for row in rows] == ["false"] * 400 + ["true"] * 600
    text = project.run("digitlab", "compare", "HEAD", "a").stdout
    assert re.findall("differ in their (.*).", text) == ["starting models"]
    assert re.search(r"^images +600 +1,000$", text, re.M)

    # This model saw only 600 images itself, but remembers all 1,000 of the one before it.
    np.savez(tmp_path / "few.npz", x=sample.images[:600], y=sample.labels[:600])
    project.set("data", source=str(tmp_path / "few.npz"))
    shares = {"train_per_class": "all", "validation_per_class": "10%", "test_per_class": "all"}
    text = start_from_last_model("b.npz", **shares)
    assert "There is no test figure" in text
    assert "There is no validation figure" in text
    assert "no validation figure" in (project.root / "plots/report.html").read_text("utf-8")
    assert [split for split, scores in project.scores.items() if "accuracy" in scores] == ["train"]
    assert (project.root / "data/model.npz").stat().st_size == pytest.approx(first, abs=100)
    assert "Left out: b, in which the model" in project.run("digitlab", "summary").stdout
    project.run("dvc", "plots", "show")
    errors = project.run("digitlab", "search", "-S", "train.seed=1,2", fails=True).stderr
    assert "nothing could rank the trials" in errors
    assert "test images" not in project.run("digitlab", "predict", test_picture).stdout


def test_classes_are_matched_by_name(sample, adapted):
    shipped = Model.load(shipped_model()).network.arrays[-1]
    renamed = replace(sample, classes=[*"987654321", "ring"])
    splits = preprocess(renamed, preprocess_params(ADAPT))
    outputs = starting_weights(train_params(ADAPT), splits)[-1]
    assert np.array_equal(outputs[:, :9], shipped[:, :0:-1])
    assert not np.allclose(outputs[:, 9], shipped[:, 0])
    with pytest.raises(DigitlabError, match="has no class ring"):
        adapted(renamed, epochs=0)


@pytest.mark.slow
def test_adapt_finds_pictures_in_the_wrong_folders(test_data, tmp_path, adapted):
    paths, generator = sorted((test_data / "handwriting").rglob("*.png")), np.random.default_rng(0)
    moved = generator.choice(len(paths), 10, replace=False)
    for number, path in enumerate(paths):
        label = (int(path.name[0]) + generator.integers(1, 10) * (number in moved)) % 10
        (tmp_path / str(label)).mkdir(exist_ok=True)
        shutil.copy(path, tmp_path / f"{label}/{number}.png")
    splits, network, history = adapted(decode(tmp_path))
    top = find_suspects(Results(splits, network.scores(splits.inputs)), history).order[:12]
    assert sum(int(splits.files[image][2:-4]) in moved for image in top) >= 8


@pytest.mark.slow
def test_digits_cut_from_cheques_are_handwriting_that_the_shipped_model_can_read(test_data):
    data = decode(test_data / "real/cheque-digits")
    assert data.image_format["handwriting"]
    assert (
        Model.load(shipped_model()).network.accuracy(
            data.images, data.labels, choose_engine(compiled=True)
        )
        > 0.8
    )
