import json
import shlex
import shutil

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from scipy.stats import binomtest

from digitlab.errors import DigitlabError
from digitlab.experiments.comparison import compare, mcnemar


def answers(ids, predicted):
    return pd.DataFrame({"id": list(ids), "label": "1", "predicted": list(predicted)})


@given(st.integers(0, 3000), st.integers(1, 3000))
def test_mcnemar_agrees_with_scipy(fixed, broken):
    expected = binomtest(fixed, fixed + broken).pvalue
    assert mcnemar(fixed, broken) == pytest.approx(expected, rel=1e-9, abs=1e-250)


def test_runs_are_joined_on_the_images_that_they_share():
    comparison = compare(answers("aabcx", "00100"), answers("cbaay", "00111"), "test")
    assert (len(comparison.fixed), len(comparison.broken), comparison.still_wrong) == (2, 1, 1)
    assert comparison.accuracies == [0.25, 0.5]
    assert "the 4 that they share" in comparison.notes[0]
    assert "Neither" in comparison.verdict("A", "B")
    with pytest.raises(DigitlabError, match="share no test images"):
        compare(answers("a", "1"), answers("b", "1"), "test")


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
    assert "workspace is worse than HEAD" in text
    assert "several seeds" in text
    assert Image.open(project.root / "out/change.png").height > 500

    project.set("train", epochs=11)
    assert "stale (train)" in project.run("digitlab", "compare", fails=True).stderr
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
