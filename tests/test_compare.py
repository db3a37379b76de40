import hashlib
import json
import re
import shlex
import shutil

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from scipy.stats import binomtest

from digitlab.errors import DigitlabError
from digitlab.experiments.comparison import Comparison, compare, mcnemar
from digitlab.settings.recipes import SAMPLE
from tests.helpers import Project, idx_bytes, write_pictures


def answers(ids, predicted, labels=None):
    columns = {"id": list(ids), "label": list(labels or "1" * len(ids))}
    return pd.DataFrame(columns | {"predicted": list(predicted), "split": "test"})


@given(st.integers(0, 3000), st.integers(1, 3000))
def test_mcnemar_agrees_with_scipy(fixed, broken):
    expected = binomtest(fixed, fixed + broken).pvalue
    assert mcnemar(fixed, broken) == pytest.approx(expected, rel=1e-9, abs=1e-250)


@pytest.mark.parametrize(("fixed", "broken", "images"), [(0.08, 0.03, 300), (0.02, 0.01, 200)])
def test_the_interval_holds_the_true_difference_95_times_in_100(fixed, broken, images):
    chances, covered = [fixed, broken, 1 - fixed - broken], []
    for counts in np.random.default_rng(0).multinomial(images, chances, 4000):
        low, high = Comparison(
            "test", images, range(counts[0]), range(counts[1]), 0, 0, []
        ).interval
        covered.append(low <= fixed - broken <= high)
    assert 0.94 < np.mean(covered) < 0.985


def test_runs_are_joined_on_the_images_that_they_share():
    comparison = compare(answers("aadbcx", "000100"), answers("cbaady", "001111"), "test")
    assert (len(comparison.fixed), len(comparison.broken), comparison.still_wrong) == (2, 1, 1)
    assert comparison.accuracies == [0.25, 0.5]
    assert "the 4 that they share" in comparison.notes[0]
    assert "Neither" in comparison.verdict("A", "B")
    with pytest.raises(DigitlabError, match="share no test images"):
        compare(answers("a", "1"), answers("b", "1"), "test")


def test_one_model_under_two_sets_of_labels_is_no_better_than_itself():
    comparison = compare(answers("abcd", "0101", "1111"), answers("abcd", "0101", "0100"), "test")
    assert (len(comparison.fixed), len(comparison.broken), comparison.still_wrong) == (0, 0, 1)
    assert comparison.accuracies == [0.75, 0.75]
    assert comparison.notes == ["3 test labels differ. Both runs are judged by the second one's."]
    assert "Nothing changed" in comparison.verdict("A", "B")


def test_renaming_a_class_makes_no_better_model():
    comparison = compare(answers("abc", "011", "011"), answers("abc", "o11", "o11"), "test")
    assert (comparison.shared, len(comparison.fixed)) == (2, 0)
    assert "no class o" in comparison.notes[0]


def test_other_labels_in_the_pipeline(project, sample):
    def run_with(name, spoil):
        labels = sample.labels.astype("u1")
        labels[spoil] = np.roll(labels[spoil], 1)
        for part, rows in ("train", slice(6000)), ("t10k", slice(6000, None)):
            path = project.root / SAMPLE / f"{part}-labels-idx1-ubyte.gz"
            path.write_bytes(idx_bytes(labels[rows]))
        project.run("dvc", "exp", "run", "--name", name, "validate")
        return np.load(project.root / "data/model.npz")["weights_0"]

    project.set("preprocess", test_per_class="all")
    assert np.array_equal(run_with("spoilt", slice(6000, 6400)), run_with("right", slice(0)))
    record = json.loads(project.run("digitlab", "compare", "spoilt", "right", "--json").stdout)
    assert (record["fixed"], record["broken"], record["p_value"]) == (0, 0, 1)
    assert "judged by the second" in record["notes"][0]
    assert "Validated on" not in project.run("digitlab", "summary").stdout

    run_with("other", slice(1200, 1400))
    text = project.run("digitlab", "summary").stdout
    assert sorted(part.count("%") for part in text.split("Validated on ")[1:]) == [2, 6]
    assert "cannot be compared" in text


@pytest.mark.slow
def test_in_a_subfolder_with_an_at_sign_and_a_snapshot_to_restore(finished, sample, tmp_path):
    top = Project(tmp_path / "me@school")
    project = Project(shutil.copytree(finished.root, top.root / "digits"))
    shutil.rmtree(project.root / ".git")
    top.run("git", "init")
    write_pictures(tmp_path / "scans", sample, {"a": 8, "b": 8})
    project.run("digitlab", "add", tmp_path / "scans")
    project.run("digitlab", "recipe", "fast")
    project.repro("validate")
    project.commit()
    digest = hashlib.md5((project.root / "data/predictions.csv").read_bytes()).hexdigest()
    project.set("train", seed=1)
    project.repro("validate")

    (project.root / ".dvc/cache/files/md5" / digest[:2] / digest[2:]).unlink()
    assert "--restore" in project.run("digitlab", "compare", fails=True).stderr
    assert "train.seed" in project.run("digitlab", "compare", "--restore").stdout


def test_two_real_experiments(project, finished):
    assert "Nothing changed" in project.run("digitlab", "compare").stdout
    project.run("dvc", "exp", "run", "--name", "short", "-S", "train.epochs=10", "validate")
    files = [each.rows("data/predictions.csv") for each in (finished, project)]

    for split in "test", "validation":
        before, after = (
            {
                row["id"]
                for row in rows
                if row["split"] == split and row["label"] != row["predicted"]
            }
            for rows in files
        )
        command = "digitlab", "compare", "main", "short", "--json", "--split", split
        record = json.loads(project.run(*command).stdout)
        counts = len(before - after), len(after - before), len(before & after)
        assert (record["fixed"], record["broken"], record["still_wrong"]) == counts
        assert record["p_value"] == pytest.approx(binomtest(counts[0], sum(counts[:2])).pvalue)
        assert record["params"] == {"train.epochs": [30, 10]}
        assert record["interval"][0] < record["difference"] < record["interval"][1] < 0

    text = project.run("digitlab", "compare", "--md", "--picture", "out/change.png").stdout
    assert "| train.epochs" in text
    assert re.search(r"\| +\| validation +\| test +\|", text)
    assert "71.60% to" in text
    assert "73.20% to" in text
    assert "On the validation images: workspace is worse than HEAD" in text
    only_test = project.run("digitlab", "compare", "--split", "test").stdout
    assert "On the test images: workspace is worse" in only_test
    assert "validation" not in only_test
    assert json.loads(project.run("digitlab", "compare", "--json").stdout)["split"] == "test"
    assert "several seeds" in text
    assert Image.open(project.root / "out/change.png").height > 500

    project.set("train", epochs=11)
    assert "stale (train, validate)" in project.run("digitlab", "compare", fails=True).stderr
    project.run("git", "tag", "short")
    message = project.run("digitlab", "compare", "short", "HEAD", fails=True).stderr
    assert all(word in message for word in ("ambiguous", "experiment", "tag"))
    assert "neither" in project.run("digitlab", "compare", "typo", fails=True).stderr


def test_a_run_missing_from_the_cache_gets_a_command_that_restores_it(project):
    shutil.rmtree(project.root / ".dvc/cache")
    project.set("train", seed=1)
    project.repro("validate")
    scores = project.scores
    command = project.run("digitlab", "compare", fails=True).stderr.splitlines()[-1]
    assert "fixed" in project.run(*shlex.split(command)).stdout
    assert "fixed" in project.run("digitlab", "compare").stdout
    assert project.scores == scores
