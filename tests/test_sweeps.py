"""Sweeps on DVC's queue, shared between clones as docs/experiments.md describes."""

import json
from statistics import fmean, stdev

import pytest
from PIL import Image

from digitlab.experiments.groups import RECIPE_VALUES, Group, varying
from digitlab.experiments.runs import finished_experiments
from digitlab.storage.yaml import parse_yaml
from tests.helpers import Project


def test_two_machines_share_a_sweep(project, tmp_path):
    project.run("git", "init", "--bare", "--initial-branch=main", tmp_path / "origin.git")
    project.run("git", "remote", "add", "origin", tmp_path / "origin.git")
    project.run("dvc", "remote", "add", "--default", "storage", tmp_path / "storage")
    project.commit()
    project.run("git", "push", "origin", "main")
    project.run("dvc", "push")
    project.run("git", "clone", tmp_path / "origin.git", tmp_path / "other")
    other = Project(tmp_path / "other")
    other.run("dvc", "pull")

    queue = "dvc", "exp", "run", "--queue", "-S"
    project.run(*queue, "train.seed=0,1", "-S", "train.epochs=2")
    project.run(*queue, "train.learning_rate=1e9", "--name", "wild")
    other.run(*queue, "train.seed=0,1", "-S", "train.epochs=20")
    other.edit(
        "digitlab/training/trainer.py", "import math", "raise SystemExit('edited after queueing')"
    )
    for machine in project, other:
        machine.run("dvc", "exp", "run", "--run-all", "--jobs", "2")
    other.run("git", "restore", ".")
    for run in finished_experiments(other.root):
        log = other.run("dvc", "queue", "logs", run.name).stdout
        assert [
            s for s in ("download", "decode", "preprocess", "train") if f"stages.{s}" in log
        ] == ["train"]
        assert "Compiling" not in log
    for machine in project, other:
        machine.run("dvc", "exp", "push", "origin", "--rev", "HEAD")
    project.run("dvc", "exp", "pull", "origin", "--rev", "HEAD")

    text = project.run("digitlab", "summary", "--csv", "sweep.csv", "--plot", "sweep.png").stdout
    assert "Failed: wild (train.epochs=30, train.learning_rate=1000000000.0)" in text
    assert Image.open(project.root / "sweep.png").width > 500
    baseline, winner, loser = project.rows("sweep.csv")
    assert baseline["best_run"] == "HEAD"
    assert [(row["train.epochs"], row["seeds"]) for row in (winner, loser)] == [
        ("20", "2"),
        ("2", "2"),
    ]
    runs = [run for run in finished_experiments(project.root) if run.params["train.epochs"] == 20]
    accuracies = [run.scores["validation"]["accuracy"] for run in runs]
    assert float(winner["validation_mean"]) == pytest.approx(fmean(accuracies))
    assert float(winner["validation_sd"]) == pytest.approx(stdev(accuracies), abs=1e-6)

    command = "digitlab", "compare", loser["best_run"], winner["best_run"], "--json"
    assert json.loads(project.run(*command).stdout)["difference"] > 0.2
    project.run("dvc", "exp", "apply", winner["best_run"])
    assert project.repro() == []
    assert project.scores["validation"]["accuracy"] == max(accuracies)

    model = (project.root / "data/model.npz").read_bytes()
    assert project.repro("--force", "--single-item", "train") == ["train"]
    assert (project.root / "data/model.npz").read_bytes() == model


def test_other_code_is_never_pooled_and_a_seed_counts_once(project):
    project.run("dvc", "exp", "save", "--name", "first")
    project.set("analyze", errors_per_class=1)
    project.run("dvc", "exp", "save", "--name", "again")
    project.set("train", seed=1)
    project.run("dvc", "exp", "run", "--name", "halfway", "train")
    project.edit("digitlab/training/trainer.py", "import math", "# An edit.\nimport math")
    done = project.run("dvc", "exp", "run", "--temp", "--name", "edited", "validate")
    assert "stages.train" in done.stdout
    assert "Compiling" not in done.stderr

    text = project.run("digitlab", "summary", "--csv", "sweep.csv").stdout
    assert "Left out: halfway" in text
    rows = project.rows("sweep.csv")
    assert [row["seeds"] for row in rows] == ["1", "1"]
    assert rows[0]["code"] != rows[1]["code"]


def test_a_recipes_name_stands_for_its_values():
    def group(recipe, **changes):
        return Group(RECIPE_VALUES[recipe] | {"recipe": recipe} | changes, [])

    wider = group("article", **{"train.hidden": 100})
    assert varying([group("article"), wider]) == ["train.hidden"]
    assert varying([group("article"), wider, group("fast")]) == ["recipe", "train.hidden"]
    shared = {"train.dropout": 0.4}  # which neither recipe has
    assert varying([group("article", **shared), group("fast", **shared)]) == ["recipe", *shared]


def test_summary_filters_marks_ties_and_fits_a_screen(project):
    def record(name, accuracy, **values):
        """Only the files that a summary reads, since the figures must be known."""
        project.set("train", **values)
        lock = parse_yaml((project.root / "dvc.lock").read_text(), "dvc.lock")
        for stage in "train", "validate":
            lock["stages"][stage]["params"]["params.yaml"]["train"].update(values)
        (project.root / "dvc.lock").write_text(json.dumps(lock))
        scores = project.scores
        scores["validation"]["accuracy"] = accuracy
        del scores["train"]["receipts"]
        (project.root / "metrics/scores.json").write_text(json.dumps(scores))
        base, commit = (project.run("git", *x).stdout.strip() for x in (head, ("stash", "create")))
        project.run("git", "update-ref", f"refs/exps/{base[:2]}/{base[2:]}/{name}", commit)
        project.run("git", "restore", ".")

    def rows(*options):
        lines = project.run("digitlab", "summary", *options).stdout.splitlines()
        assert max(map(len, lines)) <= 130
        return [line.split("%")[-1].split() for line in lines if "%" in line]

    head = "rev-parse", "HEAD"
    many = ["momentum", "dropout", "warmup", "weight_decay", "stretch", "shift", "label_smoothing"]
    record("old", 0.6, hidden=30, **dict.fromkeys(many, 0.01))
    project.run("git", "commit", "--allow-empty", "--message", "Later")
    record("top", 0.8, hidden=40)
    record("close", 0.79, hidden=50)
    assert rows() == [["top", "tied"], ["close", "tied"], ["HEAD", "baseline"], ["old"]]
    assert rows("--rev", "HEAD~") == [["HEAD~", "baseline"], ["old"]]
    assert rows("--where", "train.hidden=30,50") == [["close"], ["old"]]
    assert "a key" in project.run("digitlab", "summary", "--where", "hiden=3", fails=True).stderr


def test_summary_shows_what_ran_and_leaves_out_what_did_not(project):
    project.run("digitlab", "recipe", "fast")
    project.run("dvc", "exp", "save", "--name", "never-run")
    assert "repro --force" in project.run("dvc", "repro", "-sf", "validate", fails=True).stderr
    project.repro("--force", "validate")
    for epochs in 1, 8:
        name = f"asked-{epochs}"
        project.run("dvc", "exp", "run", "--name", name, "-S", f"train.epochs={epochs}", "validate")
    text = project.run("digitlab", "summary", "--csv", "sweep.csv").stdout
    assert "Left out: never-run, in which params.yaml was changed" in text
    assert [line.split()[-2] for line in text.splitlines() if "71.60%" in line] == ["HEAD"]
    assert "to reach train.min_steps: asked-1 (7)" in text
    assert {row["train.epochs"] for row in project.rows("sweep.csv")} == {"7", "8", "30"}


def test_a_shallow_clone_is_named_as_the_cause(finished, tmp_path):
    finished.run("git", "clone", "--depth=1", finished.root.as_uri(), tmp_path / "shallow")
    assert "fetch --unshallow" in Project(tmp_path / "shallow").run("digitlab", "summary").stdout
