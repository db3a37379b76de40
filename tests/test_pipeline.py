"""The pipeline under real DVC and git."""

import json
import os
import re
import shutil
import signal
import subprocess
import sys
import time
from statistics import fmean

import pytest
from ruamel.yaml import YAML
from scipy.stats import binomtest

from tests.conftest import outside
from tests.helpers import ROOT, digests
from tests.imports import imported_parts

STAGES = YAML(typ="safe").load(ROOT / "dvc.yaml")["stages"]
posix_only = pytest.mark.skipif(os.name != "posix", reason="uses signals and limits")


def outputs(project):
    return digests(*(project.root / name for name in (".pipeline", "data", "metrics", "plots")))


@pytest.mark.parametrize("stage", STAGES)
def test_each_stage_declares_exactly_the_code_that_it_imports(stage):
    deps = STAGES[stage]["deps"]
    code = {dep for dep in deps if dep.startswith(("stages", "digitlab"))}
    assert code == imported_parts(f"stages.{stage}")
    assert "requirements.txt" in deps


def test_the_default_run_gives_the_articles_result(finished):
    scores, rows = finished.scores, finished.rows("data/predictions.csv")
    assert 0.81 <= scores["train"]["accuracy"] <= 0.86
    assert 0.66 <= scores["test"]["accuracy"] <= 0.73
    for split in scores:
        some = [row for row in rows if row["split"] == split]
        assert len(some) == 1000
        assert scores[split]["accuracy"] == fmean(r["label"] == r["predicted"] for r in some)
        assert scores[split]["cost"] == pytest.approx(
            fmean(float(r["error"]) for r in some), abs=1e-5
        )
    wilson = binomtest(*scores["test"]["correct_of"]).proportion_ci(method="wilson")
    assert scores["test"]["interval"] == pytest.approx(list(wilson), abs=1e-6)
    assert list(rows[0])[:6] == ["split", "index", "id", "label", "predicted", "error"]
    header, row = finished.run("dvc", "metrics", "show").stdout.splitlines()
    assert len(header) <= 130
    assert [float(cell) > 0 for cell in row.split()[1:]] == [True] * 6


def test_the_error_images_are_each_classs_worst(finished):
    rows = [row for row in finished.rows("data/predictions.csv") if row["split"] == "test"]
    rows.sort(key=lambda row: -float(row["error"]))
    for label in "0123456789":
        worst = {r["index"]: float(r["error"]) for r in rows if r["label"] == label}
        names = (path.stem.split("_") for path in finished.root.glob(f"plots/errors/{label}_*.png"))
        drawn = {index: float(error) for _, index, error in names}
        assert drawn == pytest.approx(dict(list(worst.items())[:10]), abs=1e-4)
    assert [row["class"] for row in finished.rows("plots/last_images.csv")] == list(
        "0123456789"
    ) * 3


def test_running_again_gives_the_same_bytes(project):
    before = outputs(project)
    assert project.repro("--force") == list(STAGES)
    assert outputs(project) == before
    assert project.run("git", "status", "--porcelain").stdout == ""
    assert project.repro() == []


def test_full_mnist_gives_the_samples_scores(project, finished, test_data):
    project.set("data", source=str(test_data.resolve() / "mnist"))
    project.repro("validate")
    ours, theirs = project.scores, finished.scores
    assert ours["train"].pop("receipts")[1:] == theirs["train"].pop("receipts")[1:]
    assert ours == theirs
    assert project.rows("data/predictions.csv") == finished.rows("data/predictions.csv")


def test_a_change_reruns_only_what_it_touches(project):
    project.set("train", epochs=3)
    assert project.repro() == ["train", "validate", "analyze"]
    project.edit("digitlab/report/sheets.py", "import numpy", "# An edit.\nimport numpy")
    assert project.repro() == ["analyze"]


def test_an_experiment_shows_in_metrics_and_plots(project, browser):
    before = project.scores["test"]["accuracy"]
    project.run("dvc", "exp", "run", "-S", "train.hidden=30", "-S", "train.batch_size=2")
    diff = json.loads(project.run("dvc", "metrics", "diff", "--json").stdout)
    change = diff["metrics/scores.json"]["test.accuracy"]
    assert (change["old"], change["new"]) == (before, project.scores["test"]["accuracy"])
    assert change["diff"]

    node_modules = outside("DIGITLAB_NODE_MODULES", "Vega from npm")

    def serve_vega(route):
        name = re.search(r"npm/([a-z-]+)", route.request.url)[1]
        route.fulfill(path=node_modules / name / "build" / f"{name}.min.js")

    for command, revisions in ("show", 1), ("diff", 2):
        project.run("dvc", "plots", command)
        page = browser.new_page()
        page.route(re.compile("^https?:"), serve_vega)
        page.goto((project.root / "dvc_plots/index.html").as_uri())
        page.wait_for_function("document.querySelectorAll('.vega-embed canvas').length === 7")
        assert page.locator("img").count() == revisions  # the worst digits
        assert page.evaluate("[...document.images].every(image => image.naturalWidth)")
        fits = "[...document.images].every(each => each.getBoundingClientRect().right < innerWidth)"
        assert page.evaluate(fits)
    specs = json.loads(project.run("dvc", "plots", "diff", "--json").stdout)["data"]
    colours = [json.dumps(spec[0].get("content")) for spec in specs.values()]
    scale = '{"domain": ["workspace", "HEAD"], "range": ["#945dd6", "#13adc7"]}'
    assert sum(scale in each for each in colours) == 6  # all but the confusion matrices
    cells = specs["plots/confusion.csv"][0]["content"]["data"]["values"]
    right = (c for c in cells if c["rev"] == "HEAD" and c["label"] == c["predicted"])
    assert sum(int(cell["count"]) for cell in right) == round(1000 * before)


@pytest.mark.parametrize(
    ("section", "change", "message", "output"),
    [
        ("train", {"learning_rate": 1e9}, "training diverged", "data/model.npz"),
        ("preprocess", {"test_per_class": 900}, "data/sources/mnist.yaml", ".pipeline/splits"),
        ("data", {"source": "nowhere"}, "nowhere", ".pipeline/source.zip"),
    ],
)
def test_bad_input_leaves_nothing_half_written(project, section, change, message, output):
    project.set(section, **change)
    assert message in project.run("dvc", "repro", fails=True).stderr
    assert not (project.root / output).exists()
    assert not list(project.root.glob("*/.*.partial"))


@posix_only
def test_a_killed_run_and_a_failed_write_are_made_good(project):
    import resource

    def as_in_a_terminal():
        os.setsid()
        signal.signal(signal.SIGINT, signal.SIG_DFL)  # a background job inherits "ignore"

    expected = outputs(project)
    project.run("dvc", "exp", "save", "--name", "earlier")
    for number, stage in (signal.SIGINT, "train"), (signal.SIGKILL, "analyze"):
        command = [sys.executable, "-m", "dvc", "repro", "--force", "--single-item", stage]
        with subprocess.Popen(command, cwd=project.root, preexec_fn=as_in_a_terminal) as process:
            while process.poll() is None and not list(project.root.glob("data/.*.partial/draft")):
                time.sleep(0.002)
            os.killpg(process.pid, number)
        assert process.returncode
    shutil.rmtree(project.root / ".dvc/cache/runs")  # so that the stages must really run again

    def limit_files():  # to a program, this is much like a full disk
        resource.setrlimit(resource.RLIMIT_FSIZE, (10**5, 10**5))

    command = [sys.executable, "-m", "stages.decode"]
    done = subprocess.run(command, cwd=project.root, capture_output=True, preexec_fn=limit_files)
    assert done.stderr.startswith(b"error:")

    project.repro()
    project.repro("--force", "--single-item", "analyze")  # clears the drafts that it left
    assert outputs(project) == expected
    assert not list(project.root.glob("*/.*.partial"))
    assert project.run("git", "status", "--porcelain").stdout == ""
    assert "earlier" in project.run("dvc", "exp", "list").stdout
