"""Figures that must not flatter: copies of images, and uneven classes."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from digitlab.errors import DigitlabError
from digitlab.evaluation.headline import headline
from digitlab.evaluation.results import Results
from digitlab.preprocessing.preprocess import preprocess
from digitlab.settings.recipes import FAST
from digitlab.sources.decode import decode
from tests.helpers import idx_bytes, preprocess_params


def source(folder, sample, labels=None, **parts):
    """A data set of these rows of the sample."""
    labels = sample.labels if labels is None else labels
    for part, rows in parts.items():
        (folder / f"{part}-images.idx").write_bytes(idx_bytes(sample.images[rows]))
        (folder / f"{part}-labels.idx").write_bytes(idx_bytes(labels[rows].astype("u1")))
    return decode(folder)


def answering(splits, predicted):
    return Results(splits, np.eye(len(splits.classes), dtype=np.float32)[predicted])


@given(st.integers(0, 10**6), st.booleans(), st.sampled_from([2, "10%", "50%"]))
@pytest.mark.slow
def test_no_image_is_in_two_splits(sample, tmp_path_factory, seed, with_test, validation):
    generator = np.random.default_rng(seed)
    parts = {"train": generator.integers(0, 60, 120)}
    parts |= {"test": generator.integers(45, 80, 30)} if with_test else {}
    dataset = source(tmp_path_factory.mktemp("copies"), sample, np.arange(80) % 3, **parts)
    labels = np.where(generator.random(len(dataset.ids)) < 0.05, 0, dataset.labels)
    params = preprocess_params(FAST, validation_per_class=validation)
    splits = preprocess(replace(dataset, labels=labels), params)

    train, valid, test = (set(splits.ids[splits.span(s)]) for s in ("train", "validation", "test"))
    assert len(train) + len(valid) + len(test) == len(train | valid | test) == len(set(dataset.ids))
    assert not with_test or test == set(dataset.ids[dataset.for_test])
    summary = answering(splits, splits.labels).summary()
    assert [s["correct_of"][1] for s in summary.values()] == [len(train), len(valid), len(test)]


def test_saving_every_image_twice_changes_no_figure(sample, tmp_path):
    figures = []
    for rows in np.arange(300), np.tile(np.arange(300), 2):
        dataset = source(tmp_path, sample, train=rows)
        splits = preprocess(dataset, preprocess_params(FAST))
        summary = answering(splits, splits.ids % 10).summary()
        figures.append((headline(summary), summary["validation"]["hashes"]))
    assert figures[0] == figures[1]
    assert "duplicates of another: 300," in " ".join(dataset.notes)


def test_a_training_copy_of_a_test_image_gives_way(sample, tmp_path):
    dataset = source(tmp_path, sample, train=np.arange(300), test=np.arange(280, 400))
    assert "parts share some of those" in " ".join(dataset.notes)
    assert "are not used: 20." in " ".join(dataset.notes)
    assert sum(preprocess(dataset, preprocess_params(FAST)).counts[:2]) == 280
    dataset = source(tmp_path, sample, train=np.arange(300), test=np.arange(300))
    with pytest.raises(DigitlabError, match="is a duplicate of a held-out image"):
        preprocess(dataset, preprocess_params(FAST))


def test_one_answer_for_everything_is_shown_up(sample, tmp_path):
    labels = np.where(np.arange(600) % 6 < 4, 0, np.arange(600) % 6 - 3)
    dataset = source(tmp_path, sample, labels, train=np.arange(300), test=np.arange(300, 600))
    splits = preprocess(dataset, preprocess_params(FAST))
    text = headline(answering(splits, 0 * splits.labels).summary())
    assert answering(splits, 0 * splits.labels).learnt_nothing()
    assert not answering(splits, splits.labels).learnt_nothing()
    assert "reads 66.67% of the test" in text
    assert "weighs them all alike, is 33.33%" in text
    assert "commonest class would read 66.67%" in text

    splits = preprocess(sample, preprocess_params(FAST))
    assert "uneven" not in headline(answering(splits, splits.labels).summary())
