"""`digitlab.Classifier` behaves as scikit-learn's own estimators do, and as the pipeline does."""

import inspect
import json
import pickle
import subprocess
import sys

import nbclient
import nbformat
import numpy as np
import pytest
from sklearn.datasets import load_digits
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV, StratifiedKFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

import digitlab
from digitlab import Classifier
from digitlab.model.file import Model
from digitlab.settings.params import Train
from tests.helpers import ROOT, Project

QUICK = {"size": 14, "min_steps": 40}


@pytest.fixture(scope="module")
def mnist():
    parts = digitlab.load_source()
    return *parts["train"], *parts["test"]


@pytest.fixture(scope="module")
def fitted(mnist):
    x, y, _, _ = mnist
    return Classifier().fit(x[:5000], y[:5000], x[5000:], y[5000:])


@parametrize_with_checks([Classifier(**QUICK)])
def test_scikit_learns_own_checks(estimator, check):
    check(estimator)


def test_each_train_key_is_an_argument():
    arguments = set(inspect.signature(Classifier).parameters)
    assert arguments == {*Train.model_fields, "recipe", "shape", "size", "threshold"}


@pytest.mark.slow
def test_it_passes_98_5_percent_on_load_digits():
    folds = StratifiedKFold(5, shuffle=True, random_state=0)
    assert cross_val_score(Classifier(), *load_digits(return_X_y=True), cv=folds).mean() > 0.985


@pytest.mark.slow
def test_a_grid_search_over_a_pipeline_in_two_processes(mnist):
    x, y, x_test, y_test = mnist
    pipeline = make_pipeline(StandardScaler(), Classifier(size=14))
    grid = {"classifier__hidden": np.array([1, 48])}
    search = GridSearchCV(pipeline, grid, cv=2, n_jobs=2, error_score="raise")
    search.fit(x.reshape(len(x), -1), y)
    assert search.best_params_ == {"classifier__hidden": 48}
    assert search.score(x_test.reshape(len(x_test), -1), y_test) > 0.95


@pytest.mark.parametrize("recipe", ["article", "fast"])
def test_its_weights_equal_the_pipelines(project, sample, recipe):
    project.run("digitlab", "recipe", recipe)
    project.set("train", seed=3)
    project.repro("validate")
    indices = [
        row["index"] for row in project.rows("data/predictions.csv") if row["split"] == "train"
    ]
    rows = sorted(map(int, indices))
    ours = Classifier(recipe, seed=3).fit(sample.images[rows], sample.labels[rows]).model_
    theirs = Model.load(project.root / "data/model.npz")
    for a, b in zip(ours.network.arrays, theirs.network.arrays, strict=True):
        assert np.array_equal(a, b)


@pytest.mark.parametrize(
    "change",
    [
        lambda x: x.reshape(len(x), -1).tolist(),
        lambda x: x / 255,
        lambda x: x / 127.5 - 1,
        lambda x: 255 - x,
        lambda x: x[:, None],
        lambda x: np.stack([x] * 3, axis=3),
    ],
)
def test_any_form_of_the_same_images_gives_the_same_scores(mnist, change):
    x, y = mnist[0][:300], mnist[1][:300]
    plain = Classifier(**QUICK).fit(x, y).predict_proba(x)
    assert np.array_equal(Classifier(**QUICK).fit(change(x), y).predict_proba(change(x)), plain)


def test_colour_and_oblong_rows():
    y = np.arange(90) % 3
    x = np.random.default_rng(0).random((90, 6, 10, 3)) + np.eye(3)[y][:, None, None]
    with pytest.raises(ValueError, match="give shape="):
        Classifier().fit(x.reshape(90, -1), y)
    classifier = Classifier(shape=(6, 10, 3), size=10).fit(x.reshape(90, -1), y)
    assert classifier.model_.network.shape == (6, 10, 3)
    assert classifier.score(x.reshape(90, -1), y) == 1


def test_mistakes_are_named(fitted, mnist):
    x, y, _, _ = mnist
    with pytest.raises(ValueError, match="dropout must be"):
        Classifier(dropout=2).fit(x, y)
    refitted = pickle.loads(pickle.dumps(fitted))
    with pytest.raises(ValueError, match="was not among"):
        refitted.fit(x[:99], np.strings.add(y[:99], "!"), x, y)
    with pytest.raises(NotFittedError):
        refitted.predict(x)
    with pytest.raises(ValueError, match="the label z was not"):
        fitted.errors(x[:1], ["z"])
    with pytest.warns(UserWarning, match="another scale"):
        fitted.predict(x / 255)


def test_history_errors_and_pickling(fitted, mnist):
    _, _, x, y = mnist
    assert list(fitted.history_) == [
        "train_loss",
        "validation_loss",
        "train_accuracy",
        "validation_accuracy",
    ]
    assert fitted.history_["train_loss"].iloc[-1] < fitted.history_["train_loss"].iloc[0]
    errors = pickle.loads(pickle.dumps(fitted)).errors(x, y)
    assert (errors["label"] == errors["predicted"]).mean() == fitted.score(x, y) > 0.96
    assert (errors.nlargest(10, "error").eval("label != predicted")).all()
    assert fitted.predict_proba(x).max(axis=1).mean() == pytest.approx(fitted.score(x, y), abs=0.02)


def test_a_saved_model_opens_everywhere(fitted, mnist, project, test_picture):
    fitted.save(project.root / "models/mine.npz")
    reading = "digitlab", "predict", test_picture, "--json", "--model", "models/mine.npz"
    assert json.loads(project.run(*reading).stdout)[0]["predicted"] == "7"
    project.run("digitlab", "export", "mine.onnx", "--model", "models/mine.npz")
    project.run("digitlab", "recipe", "fast")
    project.set("train", start_from="models/mine.npz", epochs=0)
    project.repro("validate")
    assert project.scores["test"]["accuracy"] == pytest.approx(fitted.score(*mnist[2:]))
    again = Classifier(start_from=project.root / "models/mine.npz", epochs=0).fit(*mnist[:2])
    assert np.array_equal(again.predict(mnist[2]), fitted.predict(mnist[2]))


def test_the_report_works_inside_a_notebooks_page(mnist, browser, tmp_path):
    x, y, x_test, y_test = mnist
    classifier = Classifier(**QUICK).fit(x[:600], y[:600])
    (tmp_path / "notebook.html").write_text(
        classifier.report(x_test, y_test)._repr_html_(), "utf-8"
    )
    page, errors = browser.new_page(), []
    page.on("pageerror", lambda error: errors.append(error))
    page.goto((tmp_path / "notebook.html").as_uri())
    frame = page.frame_locator("iframe")
    assert f"{classifier.score(x_test, y_test):.2%}" in frame.locator("#headline").inner_text()
    frame.locator("#cell-4-9").click()
    assert frame.locator("#cell-title").inner_text().startswith("4 read as 9")
    assert errors == []


@pytest.mark.slow
def test_the_example_notebook_runs(tmp_path):
    notebook = nbformat.read(ROOT / "docs/example.ipynb", 4)
    (tmp_path / "photo.jpg").write_bytes((ROOT / "docs/photo.jpg").read_bytes())
    nbclient.execute(notebook, cwd=str(tmp_path), timeout=600)
    shown = [
        output.get("data", {}) for cell in notebook.cells for output in cell.get("outputs", [])
    ]
    assert sum("image/png" in each for each in shown) == 2
    assert any("<iframe" in each.get("text/html", "") for each in shown)
    assert shown[-1]["text/plain"] == "'2027'"


GUEST = """
import gc, os, pkgutil, warnings
import cv2, numba, numpy, pandas, pooch, sklearn.base, tqdm, threadpoolctl, distributed, optuna
from PIL import Image
from ruamel.yaml import YAML

def state():
    Image.init()
    filters = [each for each in warnings.filters if "PIL" in str(each) or "Image" in str(each)]
    pools = [p["num_threads"] for p in threadpoolctl.threadpool_info() if p["user_api"] == "blas"]
    return (
        dict(os.environ), cv2.getNumThreads(), filters, YAML().load("2027-01-01"), gc.isenabled(),
        tqdm.tqdm.monitor_interval, sorted(Image.OPEN), numba.get_num_threads(), max(pools),
        int(numba.config.OPT),
    )

import ctypes
class Spy(ctypes.CDLL):
    def __getattr__(self, name):
        assert name != "mallopt"
        return super().__getattr__(name)
ctypes.CDLL = Spy

before = state()
import digitlab
for module in pkgutil.walk_packages(digitlab.__path__, "digitlab."):
    __import__(module.name)
x, y = digitlab.load_source()["test"]
digitlab.Classifier(size=7, min_steps=1).fit(x, y).predict(x)
assert state() == before, (state(), before)
"""


def test_importing_and_fitting_change_nothing_in_the_host():
    subprocess.run([sys.executable, "-c", GUEST], check=True)


def test_no_stage_or_command_imports_scikit_learn(tmp_path):
    modules = [f"digitlab.commands.{path.stem}" for path in ROOT.glob("digitlab/commands/*.py")]
    code = f"import sys, {', '.join(modules)}; assert 'sklearn' not in sys.modules"
    Project(tmp_path).run(ROOT / sys.executable, "-c", code)
