"""digitlab's trainer beside JAX, PyTorch and scikit-learn, on the same work."""

from dataclasses import replace
from statistics import median

import numpy as np

from benchmarks.common import (
    changed,
    dataset,
    peer,
    percent,
    save_work,
    splits_of,
    spread,
    trained_on,
)
from benchmarks.tables import write_table
from digitlab.settings.recipes import ARTICLE, FAST

PLAIN = changed(FAST, size=28, validation_per_class=1, epochs=5, learning_rate=0.001, min_steps=0)
PLAIN = changed(
    PLAIN, convolutions="none", hidden="256-128", batch_size=128, weight_decay=0, optimizer="adamw"
)
PLAIN = changed(
    PLAIN, schedule="constant", warmup=0, label_smoothing=0, rotate=0, stretch=0, shift=0
)
WORKS = {
    "The article's 30,000 steps": ARTICLE,
    "784-256-128-10, Adam, batch 128, 5 epochs": PLAIN,
}
SMALL = changed(FAST, convolutions="16c5s2-32c3s2", hidden=128, size=28, epochs=1, min_steps=0)
SMALL = changed(SMALL, batch_size=128, learning_rate=0.003, train_per_class=300, test_per_class=10)
SMALL = changed(SMALL, optimizer="adamw", rotate=0, stretch=0, shift=0)
SHAPES = {
    "3 channels": changed(SMALL, convolutions="3c5s2-3c3s2"),
    "20 channels": changed(SMALL, convolutions="20c5s2-20c3s2"),
    "128 channels": changed(SMALL, convolutions="128c5s2-128c3s2", train_per_class=100),
    "windows of 1": changed(SMALL, convolutions="16c5s2-32c1-32c1s2"),
    "windows of 7": changed(SMALL, convolutions="16c7s2-32c7s2"),
    "stride 1": changed(SMALL, convolutions="16c3-32c3", train_per_class=100),
    "stride 3": changed(SMALL, convolutions="16c5s3-32c3s3"),
    "side 8": changed(SMALL, size=8),
    "side 64": changed(SMALL, size=64, train_per_class=100),
    "batch 16": changed(SMALL, batch_size=16),
    "batch 1,000": changed(SMALL, batch_size=1000),
    "tanh, which leaves no zeros": changed(SMALL, activation="tanh"),
    "pooling": changed(SMALL, convolutions="16c3-p2-32c3-p2"),
    "batch norm": changed(SMALL, batch_norm=True),
    "colour": SMALL,
    "colour, pooling and batch norm": changed(
        SMALL, convolutions="32c3-p2-64c3-p2", batch_norm=True, size=32, train_per_class=100
    ),
    "dropout": changed(SMALL, dropout=0.3),
    "Muon": changed(SMALL, optimizer="muon"),
}
ROUNDS, FAR_BEHIND = 3, 3  # a peer that takes so many times as long gets one round
CONTENDERS = {"digitlab": "digitlab", "JAX": "jax", "PyTorch": "torch", "scikit-learn": "sklearn"}


def in_colour(splits):
    """Each digit gets a colour, and noise for a background, so that no pixel is blank."""
    generator, grey = np.random.default_rng(0), splits.inputs[..., None]
    ink = grey * generator.uniform(0.3, 0.7, (len(grey), 1, 1, 3))
    return replace(splits, inputs=np.uint8(ink + generator.uniform(1, 70, ink.shape)))


def race(recipe, runs, contenders=CONTENDERS, rounds=ROUNDS, *, colour=False):
    """The contenders take turns, so that a slow spell of the machine falls on them all."""
    splits = splits_of(dataset("MNIST"), recipe)
    folder = save_work(in_colour(splits) if colour else splits, recipe)
    trained_on(splits.inputs[:1], splits.labels[:1], ARTICLE)  # compiles, if this machine never has
    results = {name: {"cold": [], "warm": []} for name in contenders}
    for _ in range(rounds):
        for name, result in results.items():
            if result["warm"] and min(result["warm"]) > FAR_BEHIND * max(
                results["digitlab"]["warm"]
            ):
                continue
            _, measured = peer(f"with_{CONTENDERS[name]}", folder, runs)
            result["cold"] += measured["seconds"][:1]
            result["warm"] += measured["seconds"][1:]
            result["accuracies"] = measured["accuracies"]
    return results


def training():
    rows = []
    for work, recipe in WORKS.items():
        results = race(recipe, 2)
        ours = median(results["digitlab"]["warm"])
        for name, result in results.items():
            cold, warm = median(result["cold"]), result["warm"]
            times = f"{cold:.3g} s", spread(warm), f"{median(warm) / ours:.1f}"
            rows.append(
                [work if name == "digitlab" else "", name, *times, percent(result["accuracies"])]
            )
    write_table("training", ["Work", "Library", "Cold", "Warm", "Ratio", "Test accuracy"], rows)


def shapes():
    rows = []
    for shape, recipe in SHAPES.items():
        results = race(recipe, 4, ["digitlab", "PyTorch"], rounds=1, colour="colour" in shape)
        ours, theirs = (median(result["warm"]) for result in results.values())
        rows.append([shape, f"{theirs / ours:.1f}"])
    write_table("shapes", ["Change", "Ratio"], rows)
