"""Re-saved, resized and shifted copies stay in one split, and count once."""

import io

import numpy as np
import pytest
from PIL import Image

from digitlab.evaluation.results import Results
from digitlab.preprocessing.preprocess import preprocess
from digitlab.settings.recipes import FAST
from digitlab.sources.decode import decode
from digitlab.training.train import train
from tests.helpers import FASHION, preprocess_params, train_params

COUNT = 700


def as_jpeg(picture):
    picture.save(file := io.BytesIO(), "JPEG")
    return Image.open(file)


def shifted(picture, right, down):
    return picture.transform(picture.size, Image.Transform.AFFINE, (1, 0, -right, 0, 1, -down))


COPIES = {
    "JPEG": lambda picture: [as_jpeg(picture)],
    "resized": lambda picture: [picture.resize((side, side)) for side in (24, 75)],
    "shifted": lambda picture: [shifted(picture, *by) for by in [(1, 0), (0, 1), (-1, 0), (1, -1)]],
}


def write(folder, images, labels, copies=lambda picture: []):
    for number, (image, label) in enumerate(zip(images, labels, strict=True)):
        (folder / str(label)).mkdir(parents=True, exist_ok=True)
        for copy, picture in enumerate([Image.fromarray(image), *copies(Image.fromarray(image))]):
            dark_on_light = picture.point(lambda level: 255 - level)
            dark_on_light.save(folder / f"{label}/{number}-{copy}.png")


@pytest.fixture(scope="module")
def fresh(sample, tmp_path_factory):
    write(
        folder := tmp_path_factory.mktemp("fresh"),
        sample.images[5000:6000],
        sample.labels[5000:6000],
    )
    return decode(folder)


@pytest.mark.parametrize("kind", COPIES)
@pytest.mark.slow
def test_the_test_accuracy_is_that_of_fresh_digits(sample, fresh, tmp_path, kind):
    write(tmp_path, sample.images[:COUNT], sample.labels[:COUNT], COPIES[kind])
    splits = preprocess(decode(tmp_path), preprocess_params(FAST))
    assert COUNT <= splits.is_counted.sum() <= 1.02 * COUNT

    examples = splits.examples("train"), splits.examples("validation")
    network, _ = train(train_params(FAST), *examples, 10)
    low, high = Results(splits, network.scores(splits.inputs)).summary()["test"]["interval"]
    assert low < np.mean(network.scores(fresh.images).argmax(axis=1) == fresh.labels) < high


def test_a_near_copy_in_another_part_is_named_and_not_trained_on(sample, tmp_path):
    np.savez(
        tmp_path / "digits.npz",
        x_train=sample.images[:300],
        y_train=sample.labels[:300],
        x_test=np.roll(sample.images[250:400], 1, axis=2),
        y_test=sample.labels[250:400],
    )
    dataset = decode(tmp_path)
    assert "parts share some of those" in " ".join(dataset.notes)
    splits = preprocess(dataset, preprocess_params(FAST))
    assert sorted(splits.rows) == [*range(250), *range(300, 450)]


def test_alike_images_on_one_background_are_not_copies(sample, tmp_path):
    form = np.full((200, 28 * 3, 28 * 3), 40, np.uint8)
    form[:, 8:-8, 8:-8], form[:, 12:-12, 12:-12] = 255, 0
    form[:, 28:56, 28:56] = sample.images[:200] // 3
    np.savez(tmp_path / "boxes.npz", x=form, y=sample.labels[:200])
    assert decode(tmp_path).is_original.mean() > 0.97


def test_mnist_has_no_copies(test_data):
    assert decode(test_data / "mnist").is_original.all()


@pytest.mark.skipif(not FASHION.exists(), reason="needs Debian's dataset-fashion-mnist")
def test_under_one_percent_of_fashion_mnist_is_grouped():
    sizes = np.bincount(decode(FASHION).originals)
    assert 0 < sizes[sizes > 1].sum() < 700
