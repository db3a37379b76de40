"""Rebuild the networks that ship, from a run of `best` on MNIST. See docs/recipes.md."""

from argparse import ArgumentParser
from pathlib import Path
from typing import Any

import numpy as np
from joblib import Parallel, delayed
from tqdm import tqdm

from digitlab.model.file import Model, shipped_model
from digitlab.model.network import Network
from digitlab.network.layers import Matrix
from digitlab.reading.judge import DIGITS, FILE, KINDS
from digitlab.reading.reader import SPECIMENS
from digitlab.settings.params import Train
from digitlab.settings.recipes import BEST
from digitlab.support.splits import Splits
from digitlab.synthetic.lessons import Images, Integers, lessons
from digitlab.training.engines import choose_engine
from digitlab.training.finishing import finished_model
from digitlab.training.trainer import Trainer

BATCHES, SCENES = 90, 1000  # scenes are made in batches, each with its own seed
MNIST_REPEATS = 4  # so that MNIST itself is about half of what the digits' network sees
FURTHER = {"epochs": 4, "learning_rate": 0.002}
JUDGE = {
    "convolutions": "16c5s2-32c3-48c3s2-64c3s2",
    "hidden": 128,
    "label_smoothing": 0,
    "epochs": 8,
    "warmup": 0.05,
    "weight_decay": 0.05,
    "rotate": 4,
    "stretch": 0.05,
    "shift": 0.02,
    "elastic": 0,
}


def generated(images: Images, labels: Integers, scenes: int, seed: int) -> list[Any]:
    """Views, their kinds, digits and their labels."""
    parts = lessons(images, labels, scenes, seed)
    return [np.array(column) for examples in parts for column in zip(*examples, strict=True)]


def trained(
    changes: dict[str, Any], inputs: Images, labels: Integers, start: list[Matrix] | None = None
) -> Network:
    params = Train(**BEST["train"] | changes, seed=0)
    trainer = Trainer(params, inputs, labels, int(labels.max()) + 1, start)
    for _ in tqdm(trainer.run(), "Training", trainer.epochs, unit="epoch"):
        pass
    return trainer.network


def rebuild(splits: Splits, best: Model) -> None:
    images, labels = splits.examples("train")
    jobs = (delayed(generated)(images, labels, SCENES, seed) for seed in range(BATCHES))
    batches = list(tqdm(Parallel(-1, return_as="generator")(jobs), "Generating", BATCHES))
    views, kinds, digits, digit_labels = map(np.concatenate, zip(*batches, strict=True))
    engine = choose_engine(True)

    judge = trained(JUDGE, views, kinds)
    views, kinds, *_ = generated(*splits.examples("validation"), SCENES, BATCHES)
    accuracy = judge.accuracy(views, kinds, engine)
    Model(judge, KINDS, splits.form, None, accuracy, len(kinds)).save(FILE)
    print(f"The judge is right about {accuracy:.1%} of the candidates in new scenes.")

    inputs = np.concatenate([digits, *[images] * MNIST_REPEATS])
    answers = np.concatenate([digit_labels, *[labels] * MNIST_REPEATS])
    network = trained(FURTHER, inputs, answers, best.network.weights)
    model = finished_model(network, splits, Train(**BEST["train"], seed=0), best)
    model.save(shipped_model())
    print(f"The model reads {model.test_accuracy:.2%} of MNIST's test images.")
    specimens = {name: images[labels == int(name)][:3] for name in DIGITS}
    np.savez_compressed(SPECIMENS, allow_pickle=False, **specimens)


if __name__ == "__main__":
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("splits", type=Path, help="that run's .pipeline/splits")
    parser.add_argument("model", type=Path, help="and its data/model.npz")
    arguments = parser.parse_args()
    rebuild(Splits.load(arguments.splits), Model.load(arguments.model))
