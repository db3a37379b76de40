"""Train the shipped model on MNIST's training images and the drawn digits."""

from pathlib import Path

import numpy as np
from tqdm import tqdm

from digitlab.process import keep_freed_memory
from digitlab.records.splits import Splits
from digitlab.settings.params import Train
from digitlab.storage.yaml import parse_yaml
from digitlab.training.finishing import finished_model
from digitlab.training.trainer import Trainer

HERE = Path(__file__).parent

if __name__ == "__main__":
    keep_freed_memory()
    sections = parse_yaml((HERE / "params.yaml").read_bytes(), "params.yaml")
    params, repeats = Train.check(sections["train"]), sections["mnist_repeats"]
    splits, drawn = Splits.load(HERE / "drawn/mnist"), np.load(HERE / "drawn/digits.npz")
    images, labels = splits.examples("train")
    images = np.concatenate([drawn["images"], *[images] * repeats])
    labels = np.concatenate([drawn["labels"], *[labels] * repeats])

    trainer = Trainer(params, images, labels, len(splits.classes))
    for _ in tqdm(trainer.run(), "Training", trainer.epochs, unit="epoch"):
        pass
    model = finished_model(trainer.network, splits, params)
    model.save(HERE.parent / "models/mnist.npz")
    validation = model.network.accuracy(*splits.examples("validation"), trainer.engine)
    print(
        f"Of MNIST, it reads {validation:.2%} on validation and {model.test_accuracy:.2%} on test."
    )
