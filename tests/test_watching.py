"""A training can be watched, stopped and resumed, cross-validated, and its best weights kept."""

import os
import signal
import subprocess
import sys
import time

import numpy as np
import pytest
from scipy.stats import binomtest

from digitlab.errors import DigitlabError
from digitlab.network.backprop import forward, loss
from digitlab.preprocessing.preprocess import preprocess
from digitlab.report.advice import advice
from digitlab.settings.recipes import FAST
from digitlab.sources.decode import decode
from digitlab.training.checkpoint import Checkpoint
from digitlab.training.train import train
from tests.helpers import preprocess_params, subset, train_params, write_pictures

OVERFITTING = {"epochs": 400}  # as in docs/training.md


@pytest.fixture(scope="module")
def splits(sample):
    return preprocess(sample, preprocess_params())


def trained(splits, **changes):
    """The history, the advice that it gives, and the test accuracy."""
    params = train_params(**changes)
    network, history = train(params, splits.examples("train"), splits.examples("validation"), 10)
    inputs, labels = splits.examples("test")
    return (
        history,
        advice(history, params),
        np.mean(network.scores(inputs).argmax(axis=1) == labels),
    )


@pytest.mark.parametrize("kind", ["squared_error", "cross_entropy"])
def test_the_curves_show_the_loss_that_is_minimised(splits, kind):
    params = train_params(epochs=1, loss=kind, label_smoothing=0.2, batch_size=10)
    network, history = train(params, splits.examples("train"), splits.examples("validation"), 10)
    assert len(history.losses) == 10
    assert history.images_seen[-1] == 1000
    for column, split in enumerate(["train", "validation"]):
        inputs, labels = splits.examples(split)
        outputs, _ = forward(
            network.layers, inputs[..., None] / 255, training=False, generator=None
        )
        value, _ = loss(outputs, 0.8 * np.eye(10)[labels] + 0.02, network.softmax)
        assert history.losses[-1, column] == pytest.approx(value, rel=1e-4)


@pytest.mark.slow
def test_advice_to_keep_the_best_helps(splits):
    history, text, last = trained(splits, **OVERFITTING)
    assert "turns up" in text
    assert "`train.keep: best`" in text
    kept, text, best = trained(splits, **OVERFITTING, keep="best")
    assert kept.kept == history.losses[:, 1].argmin() < history.kept
    assert "would keep" not in text
    assert best > last


def test_advice_to_train_longer_helps(splits):
    _, text, short = trained(splits, epochs=10)
    assert "more `train.epochs`" in text
    assert trained(splits, epochs=30)[2] > short + 0.05


def test_patience_stops_after_so_many_epochs_without_a_better_loss(splits):
    history, _, _ = trained(splits, epochs=300, learning_rate=0.5, patience=3)
    best = history.losses[:, 1].argmin()
    assert history.epochs == best + 1 + 3 < 300


def test_keeping_the_best_needs_validation_images(splits):
    inputs, labels = splits.examples("train")
    with pytest.raises(DigitlabError, match="need validation images"):
        train(train_params(keep="best"), (inputs, labels), (inputs[:0], labels[:0]), 10)


@pytest.mark.parametrize("change", ["nothing", "seed", "data", "code", "damage"])
def test_a_checkpoint_serves_only_the_run_that_made_it(tmp_path, change):
    def checkpoint(seed=0, data=(1, 2), code=b""):
        return Checkpoint(tmp_path / "c.npz", train_params(seed=seed), [np.array(data)], code)

    first = checkpoint()
    first.due = 0
    first.save_now_and_then({"weights": [np.arange(3)]})
    if change == "damage":
        (tmp_path / "c.npz").write_bytes((tmp_path / "c.npz").read_bytes()[:200])
    others = {"seed": {"seed": 1}, "data": {"data": (1, 3)}, "code": {"code": b"# An edit."}}
    state = checkpoint(**others.get(change, {})).load()
    assert state["weights"][0].tolist() == [0, 1, 2] if change == "nothing" else state is None


def test_an_edit_during_training_does_not_claim_its_checkpoint(tmp_path, monkeypatch):
    running = Checkpoint(tmp_path / "c.npz", train_params(), [], b"")
    monkeypatch.setattr("digitlab.training.checkpoint.full_version", lambda: "edited")
    running.due = 0
    running.save_now_and_then({})
    assert Checkpoint(tmp_path / "c.npz", train_params(), [], b"").load() is None


@pytest.mark.skipif(os.name != "posix", reason="uses signals")
def test_a_run_that_is_killed_twice_gives_the_same_bytes(project):
    project.run("digitlab", "recipe", "fast")
    project.set("train", epochs=60, dropout=0.1, batch_norm=True, keep="best")
    project.repro("preprocess")
    checkpoint, progress = (
        project.root / ".pipeline" / n for n in ("checkpoint.npz", "progress.csv")
    )

    def written():
        return checkpoint.exists() and checkpoint.stat().st_mtime_ns

    def kill_after_a_checkpoint():
        before, command = written(), [sys.executable, "-m", "dvc", "repro", "train"]
        with subprocess.Popen(command, cwd=project.root, start_new_session=True) as process:
            while written() == before:
                assert process.poll() is None
                time.sleep(0.01)
            lines = progress.read_text().splitlines()
            os.killpg(process.pid, signal.SIGKILL)
        return lines

    def outputs():
        paths = [
            project.root / "data/model.npz",
            *project.root.glob(".pipeline/history/*"),
            progress,
        ]
        return {path: path.read_bytes() for path in paths}

    first, second = kill_after_a_checkpoint(), kill_after_a_checkpoint()
    assert first[0] == "images,train_loss,validation_loss,train_accuracy,validation_accuracy"
    assert 1 < len(first) < len(second) < 61
    assert (
        "takes the last one away" in project.run("digitlab", "predict", "a.png", fails=True).stderr
    )
    stale = checkpoint.read_bytes()
    assert "Going on from" in project.run("dvc", "repro", "train").stderr
    resumed = outputs()
    assert not checkpoint.exists()

    checkpoint.write_bytes(stale)
    project.edit("digitlab/training/trainer.py", "import math", "# An edit.\nimport math")
    assert "Going on from" not in project.run("dvc", "repro", "train").stderr
    assert outputs() == resumed


def rows_tested_in_each_fold(dataset):
    every = (preprocess(dataset, preprocess_params(FAST, fold=fold)) for fold in range(5))
    return [splits.rows[splits.span("test")] for splits in every]


@pytest.mark.parametrize("count", [97, 600])
def test_over_five_folds_every_image_is_tested_once(sample, count):
    dataset = subset(sample, range(count))
    folds = rows_tested_in_each_fold(dataset)
    assert sorted(np.concatenate(folds)) == list(range(count))
    for label in range(10):  # Fold 0 is the fifth with the lowest ids, as it was before folds.
        ids = np.sort(dataset.ids[dataset.labels == label])
        tested = dataset.ids[folds[0]][dataset.labels[folds[0]] == label]
        assert set(tested) == set(ids[: max(1, round(len(ids) / 5))])


def test_folds_take_whole_writers(sample, tmp_path):
    for number in range(7):
        write_pictures(tmp_path / f"pupil {number}", sample, dict.fromkeys("012", 4), 4 * number)
    dataset = decode(tmp_path)
    writers = [
        name for rows in rows_tested_in_each_fold(dataset) for name in set(dataset.writers[rows])
    ]
    assert sorted(writers) == [f"pupil {number}" for number in range(7)]


def test_with_a_test_part_a_fold_chooses_the_validation_images(sample):
    every = [preprocess(sample, preprocess_params(FAST, fold=fold)) for fold in range(5)]
    validation = np.concatenate([splits.rows[splits.span("validation")] for splits in every])
    assert len(set(validation)) == len(validation)
    assert len({splits.rows[splits.span("test")].tobytes() for splits in every}) == 1


def test_summary_pools_the_folds_and_ranks_uneven_classes_by_balance(project, sample, tmp_path):
    write_pictures(tmp_path / "scans", sample, {"0": 60, "1": 20, "2": 20})
    project.run("digitlab", "add", tmp_path / "scans")
    project.run("digitlab", "recipe", "fast")
    project.set("preprocess", size=3)  # It must make some mistakes.
    right = 0
    for fold in range(5):
        project.run("dvc", "exp", "run", "-S", f"preprocess.fold={fold}", "validate")
        right += project.scores["test"]["correct_of"][0]
    text = project.run("digitlab", "summary").stdout
    low, high = binomtest(right, 100).proportion_ci(method="wilson")
    assert f"{right / 100:.1%} of 100 (95%: {low:.1%} to {high:.1%})" in text
    assert "images of scans.snapshot.zip, in folds 0, 1, 2, 3, 4:" in text
    assert "balanced accuracy" in text
    assert "baseline" in text
