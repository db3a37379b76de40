from dataclasses import replace

import numpy as np
import pytest

from digitlab.evaluation.results import Results
from digitlab.evaluation.suspects import find_suspects
from digitlab.evaluation.twins import find_twins
from digitlab.settings.recipes import ARTICLE, FAST
from digitlab.splits.preprocess import preprocess
from digitlab.training.recording import train
from tests.helpers import preprocess_params, train_params


def suspects_of(dataset, recipe, **changes):
    splits = preprocess(dataset, preprocess_params(recipe))
    examples = splits.examples("train"), splits.examples("validation")
    network, history = train(train_params(recipe, **changes), *examples, 10)
    return splits, find_suspects(Results(splits, network.scores(splits.inputs)), history)


@pytest.mark.parametrize(
    ("recipe", "changes"),
    [(ARTICLE, {}), (ARTICLE, {"epochs": 1}), (ARTICLE, {"epochs": 300}), (FAST, {})],
)
def test_good_labels_are_left_in_peace(sample, recipe, changes):
    assert suspects_of(sample, recipe, **changes)[1].flagged.mean() < 0.005


@pytest.mark.parametrize("epochs", [4, 60])  # in 60 epochs, the network learns them all by heart
def test_planted_labels_are_found(sample, epochs):
    generator, labels = np.random.default_rng(0), sample.labels.copy()
    planted = generator.choice(6000, 300, replace=False)
    labels[planted] = (labels[planted] + generator.integers(1, 10, 300)) % 10
    splits, suspects = suspects_of(replace(sample, labels=labels), FAST, epochs=epochs)

    top = suspects.order[:300]
    found = top[np.isin(splits.rows[top], planted)]
    assert len(found) > 0.75 * 300
    flagged = np.isin(splits.rows[suspects.flagged], planted)
    assert flagged.mean() > 0.75
    assert flagged.sum() > 0.6 * 300
    assert np.mean(suspects.suggested[found] == sample.labels[splits.rows[found]]) > 0.9


def test_the_table_ranks_every_image(finished):
    rows = finished.rows("data/suspects.csv")
    assert list(rows[0]) == ["split", "index", "id", "label", "suggested", "score", "flagged"]
    assert len({(row["split"], row["index"]) for row in rows}) == 3000
    scores = [float(row["score"]) for row in rows]
    assert scores == sorted(scores, reverse=True)
    assert all(row["label"] != row["suggested"] for row in rows)


def test_twins_force_errors_only_within_a_split(sample):
    splits = preprocess(sample, preprocess_params(size=28, threshold="none"))
    assert find_twins(splits).groups == []
    splits.inputs[[1, 10, 2003]] = splits.inputs[0]  # the labels 1, 0 and 3, and a 0
    twins = find_twins(splits)
    assert [group.tolist() for group in twins.groups] == [[0, 1, 10, 2003]]
    assert twins.unavoidable == {"train": 1, "validation": 0, "test": 0}


def test_only_a_strong_network_vouches_for_labels(sample):
    assert "cannot tell" in suspects_of(sample, ARTICLE)[1].verdict()
    assert "cannot tell" not in suspects_of(sample, FAST)[1].verdict()
