import re
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from digitlab.evaluation.collisions import find_collisions
from digitlab.evaluation.results import Results
from digitlab.evaluation.suspects import find_suspects
from digitlab.preprocessing.preprocess import preprocess
from digitlab.settings.recipes import ARTICLE, FAST, GOOD
from digitlab.sources.decode import decode
from digitlab.training.train import train
from tests.helpers import preprocess_params, subset, train_params

FASHION = Path("/usr/share/datasets/fashion-mnist")


def suspects_of(dataset, recipe, **changes):
    splits = preprocess(dataset, preprocess_params(recipe))
    examples = splits.examples("train"), splits.examples("validation")
    network, history = train(train_params(recipe, **changes), *examples, 10)
    return splits, find_suspects(Results(splits, network.scores(splits.inputs)), history)


@pytest.mark.parametrize(
    ("recipe", "changes"),
    [(ARTICLE, {}), (ARTICLE, {"epochs": 1}), (ARTICLE, {"epochs": 300}), (FAST, {})],
)
@pytest.mark.slow
def test_good_labels_are_left_in_peace(sample, recipe, changes):
    assert suspects_of(sample, recipe, **changes)[1].flagged.mean() < 0.005


@pytest.mark.parametrize("epochs", [4, 60])  # in 60 epochs, the network learns them all by heart
@pytest.mark.slow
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


def test_collisions_force_errors_only_within_a_split(sample):
    splits = preprocess(sample, preprocess_params(size=28, threshold="none"))
    assert find_collisions(splits).groups == []
    splits.inputs[[1, 10, 2003]] = splits.inputs[0]  # the labels 1, 0 and 3, and a 0
    collisions = find_collisions(splits)
    assert [group.tolist() for group in collisions.groups] == [[0, 1, 10, 2003]]
    assert collisions.unavoidable == {"train": 1, "validation": 0, "test": 0}


def test_only_a_strong_network_vouches_for_labels(sample):
    assert "cannot tell" in suspects_of(sample, ARTICLE)[1].verdict()
    assert "cannot tell" not in suspects_of(sample, FAST)[1].verdict()


def simulated(splits, skill):
    """The results and history of a network whose logit for the label is `skill` above the noise."""
    logits = np.random.default_rng(0).normal(size=(len(splits.labels), 10))
    logits[np.arange(len(logits)), splits.source_labels] += skill
    scores = (np.exp(logits) / np.exp(logits).sum(axis=1, keepdims=True)).astype(np.float32)
    return Results(splits, scores), SimpleNamespace(early_scores=scores[splits.span("train")])


@pytest.fixture(scope="module")
def mislabelled(sample):
    """The sample's splits, in which 160 labels differ from the source's."""
    splits, generator = preprocess(sample, preprocess_params(GOOD)), np.random.default_rng(0)
    planted, labels = generator.choice(8000, 160, replace=False), splits.labels.copy()
    labels[planted] = (labels[planted] + generator.integers(1, 10, 160)) % 10
    return replace(splits, labels=labels)


def test_flags_dwindle_as_the_network_weakens(mislabelled):
    skills = np.linspace(4, 2, 101)
    flags = [find_suspects(*simulated(mislabelled, skill)).flagged.sum() for skill in skills]
    assert 140 <= flags[0] <= 180
    assert flags[-1] == 0
    assert max(flags) < 1.5 * 160
    assert np.abs(np.diff(flags)).max() < 40


@pytest.mark.parametrize(("skill", "can_tell"), [(2.6, True), (2, False)])
def test_a_weak_network_gives_its_figure_and_not_the_recipe_in_use(mislabelled, skill, can_tell):
    results, history = simulated(mislabelled, skill)
    verdict = find_suspects(results, history).verdict()
    assert ("cannot tell" not in verdict) == can_tell
    assert f"{results.wrong[mislabelled.names != 'train'].mean():.1%}" in verdict
    assert "More images" in verdict
    assert "good" not in verdict


def test_the_articles_network_is_pointed_to_a_stronger_recipe(sample):
    assert "digitlab recipe good" in suspects_of(sample, ARTICLE)[1].verdict()


@pytest.mark.slow
@pytest.mark.skipif(not FASHION.exists(), reason="needs Debian's dataset-fashion-mnist")
def test_a_few_hard_images_get_about_as_many_flags_as_wrong_labels():
    few = subset(decode(FASHION), np.r_[:1600, 60_000:60_400])
    generator = np.random.default_rng(0)
    planted, shifts = generator.choice(2000, 40, replace=False), generator.integers(1, 10, 40)
    flags = []
    for wrong in 40, 20:
        labels = few.labels.copy()
        labels[planted[:wrong]] = (labels[planted[:wrong]] + shifts[:wrong]) % 10
        counts = []
        for seed in range(4):  # one seed's count moves as much as twenty corrections move it
            splits, suspects = suspects_of(replace(few, labels=labels), GOOD, seed=seed)
            assert np.isin(splits.rows[suspects.flagged], planted[:wrong]).sum() >= wrong / 3
            assert "recipe good" not in suspects.verdict()
            counts.append(suspects.flagged.sum())
        flags.append(np.mean(counts))
    assert 20 <= flags[1] < flags[0] < 80


def test_a_class_that_was_not_learnt_is_named_and_not_flagged(sample):
    generator = np.random.default_rng(0)
    others = generator.choice(np.flatnonzero(sample.labels != 8), 1496, replace=False)
    eights = np.flatnonzero(sample.labels == 8)[[0, 1, 2, -1]]
    few = subset(sample, np.concatenate([others, eights]))
    planted = generator.choice(np.flatnonzero(few.labels < 7), 20, replace=False)
    few.labels[planted] += 1
    splits, suspects = suspects_of(few, FAST)

    assert not suspects.flagged[splits.labels == 8].any()
    assert 8 not in splits.labels[suspects.order[:20]]
    assert "cannot be judged" in suspects.verdict()
    assert re.search(r"labels: 8 \([01] of 4\)\.", suspects.verdict())
    assert np.isin(splits.rows[suspects.flagged], planted).sum() >= 10


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("learnt", [["validation"], ["test"], ["validation", "test"]])
def test_held_out_images_that_do_not_count_are_no_evidence(mislabelled, learnt):
    splits = replace(mislabelled, is_counted=~np.isin(mislabelled.names, learnt))
    suspects = find_suspects(*simulated(splits, 4))
    assert np.isfinite(suspects.scores).all()
    assert not suspects.flagged[~splits.is_counted].any()
    if len(learnt) == 2:
        assert not suspects.flagged.any()
        assert "cannot tell" in suspects.verdict()
        assert "Add images that it has not seen" in suspects.verdict()
    else:
        wrong = splits.is_counted & (splits.labels != splits.source_labels)
        assert suspects.flagged[wrong].mean() > 0.75
