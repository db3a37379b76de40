import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from PIL import Image

from digitlab.errors import DigitlabError
from digitlab.preprocessing.downsampling import downsample
from digitlab.preprocessing.preprocess import preprocess
from digitlab.settings.recipes import FAST
from digitlab.sources.decode import decode
from tests.helpers import preprocess_params, write_pictures


@given(arrays(np.uint8, array_shapes(min_dims=2, max_dims=2, max_side=28)), st.data())
def test_shrinking_averages_over_areas(image, data):
    size, (height, width) = data.draw(st.integers(1, 30)), image.shape
    fine = image.repeat(size, axis=0).repeat(size, axis=1)
    means = fine.reshape(size, height, size, width).mean(axis=(1, 3))
    assert np.abs(downsample(image[None], size, None)[0] - means).max() <= 0.5
    assert np.array_equal(downsample(image[None], size, 32)[0], 255 * (means >= 32))


@pytest.mark.parametrize(
    ("changes", "train", "validation"),
    [
        ({}, slice(100), slice(100, 200)),
        ({"train_per_class": "all"}, slice(-100), slice(-100, None)),
    ],
)
def test_which_images_each_split_gets(sample, changes, train, validation):
    splits = preprocess(sample, preprocess_params(**changes))
    zeros = np.flatnonzero(sample.labels[:6000] == 0)
    assert len(zeros) == 592
    for split, wanted in ("train", train), ("validation", validation):
        span = splits.span(split)
        assert np.array_equal(splits.indices[span][splits.labels[span] == 0], zeros[wanted])
    assert len(set(splits.rows)) == len(splits.rows)
    assert splits.indices[splits.span("test")][:3].tolist() == [3, 2, 1]


@pytest.mark.parametrize("train", ["all", 100])
def test_a_share_is_chosen_by_hash_and_a_count_keeps_the_order(sample, train):
    splits = preprocess(sample, preprocess_params(FAST, train_per_class=train))
    zeros = np.flatnonzero(sample.labels[:6000] == 0)
    lowest = zeros[np.argsort(sample.ids[zeros])[:59]]
    rest = np.setdiff1d(zeros, lowest)[: None if train == "all" else train]
    for split, wanted in ("train", rest), ("validation", np.sort(lowest)):
        span = splits.span(split)
        assert np.array_equal(splits.rows[span][splits.labels[span] == 0], wanted)


@pytest.mark.parametrize(
    "changes", [{}, {"train_per_class": 8, "validation_per_class": 4, "test_per_class": 3}]
)
@pytest.mark.slow
def test_renaming_files_moves_no_image(sample, tmp_path, changes):
    write_pictures(tmp_path, sample, {"a": 30, "b": 30, "c": 30})
    for path in list(tmp_path.glob("*/*1.png")):
        Image.open(path).save(path.with_suffix(".jpg"))
    before = preprocess(decode(tmp_path), preprocess_params(FAST, **changes))
    generator = np.random.default_rng(0)
    for path in sorted(tmp_path.glob("*/*")):
        path.rename(path.with_stem(f"meter-{generator.integers(10**9)}"))
    after = preprocess(decode(tmp_path), preprocess_params(FAST, **changes))
    assert not before.is_counted.all()
    assert after.counts == before.counts
    assert np.array_equal(after.ids, before.ids)
    assert np.array_equal(after.is_counted, before.is_counted)


def test_the_fast_recipe_uses_every_image(sample):
    assert sum(preprocess(sample, preprocess_params(FAST)).counts) == 8000


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"train_per_class": 1000}, "1,100 training images .* has 592.*data/sources/mnist.yaml"),
        ({"test_per_class": 200}, "test_per_class: 200 test images"),
        ({"size": 1, "threshold": 255}, "every input is blank"),
    ],
)
def test_what_the_source_cannot_give_is_refused(sample, changes, message):
    with pytest.raises(DigitlabError, match=message):
        preprocess(sample, preprocess_params(**changes))
