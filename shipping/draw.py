"""Split MNIST, and draw further digits as `predict` would cut them out of a photo."""

from pathlib import Path

import cv2
import numpy as np
from joblib import Parallel, delayed
from numpy.typing import NDArray

from digitlab.pictures.fitting import single_image
from digitlab.preprocessing.preprocess import preprocess
from digitlab.records.image_format import MNIST_FORMAT
from digitlab.settings.params import Preprocess
from digitlab.sources.decode import decode
from digitlab.storage.yaml import parse_yaml
from shipping.camera import photograph
from shipping.glyphs import Writer

HERE = Path(__file__).parent
PER_WRITER = 5  # digits, which also serve as each other's neighbours
Examples = tuple[NDArray[np.uint8], NDArray[np.int64]]


def draw(mnist: Examples, writers: int, photographs: int, seed: int) -> Examples:
    """Return so many MNIST-like images of each digit, by so many made-up writers."""
    cv2.setNumThreads(1)
    rng = np.random.default_rng(seed)
    images, labels = [], []
    for _ in range(writers):
        writer = Writer(*mnist, rng)
        digits = [writer.digit() for _ in range(PER_WRITER)]
        for number in [*range(PER_WRITER)] * photographs:
            (left, _), (ink, label), (right, _) = (digits[number - n] for n in range(3))
            image = single_image(photograph(left, ink, right, rng), MNIST_FORMAT)
            if image.any():
                images.append(image)
                labels.append(label)
    return np.array(images), np.array(labels)


if __name__ == "__main__":
    params = parse_yaml((HERE / "params.yaml").read_bytes(), "params.yaml")
    mnist = decode(HERE.parent / "data/sources/mnist.yaml")
    splits = preprocess(mnist, Preprocess(**params["preprocess"]))

    counts = params["draw"]["writers_per_batch"], params["draw"]["photographs"]
    seeds = range(params["draw"]["batches"])
    batches = Parallel(-1)(delayed(draw)(splits.examples("train"), *counts, n) for n in seeds)
    images, labels = map(np.concatenate, zip(*batches, strict=True))

    (HERE / "drawn").mkdir()
    splits.save(HERE / "drawn/mnist")
    np.savez(HERE / "drawn/digits.npz", images=images, labels=labels)
