"""digitlab's trainer beside JAX, PyTorch and scikit-learn, on the same work."""

from statistics import median

from benchmarks.common import (
    changed,
    dataset,
    peer,
    percent,
    save_work,
    show,
    splits_of,
    spread,
)
from digitlab.settings.recipes import ARTICLE, FAST

PLAIN = changed(FAST, size=28, validation_per_class=1, epochs=5, learning_rate=0.001, min_steps=0)
PLAIN = changed(PLAIN, schedule="constant", warmup=0, label_smoothing=0)
ONE_EPOCH = changed(PLAIN, epochs=1)
WORKS = {
    "The article's 30,000 steps": ARTICLE,
    "784-256-128-10, Adam, batch 128, 5 epochs": PLAIN,
}
SHAPES = {
    "batch 7, on 10,000 images": changed(ONE_EPOCH, batch_size=7, train_per_class=1000),
    "batch 32": changed(ONE_EPOCH, batch_size=32),
    "batch 1,000": changed(ONE_EPOCH, batch_size=1000),
    "one layer of 300": changed(ONE_EPOCH, hidden=300),
    "five layers of 100": changed(ONE_EPOCH, hidden="100-100-100-100-100"),
    "size 14": changed(ONE_EPOCH, size=14),
    "tanh": changed(ONE_EPOCH, activation="tanh"),
}
ROUNDS, FAR_BEHIND = 3, 3  # a peer that takes so many times as long gets one round
CONTENDERS = {"digitlab": "digitlab", "JAX": "jax", "PyTorch": "torch", "scikit-learn": "sklearn"}


def race(recipe, runs, contenders=CONTENDERS):
    """The contenders take turns, so that a slow spell of the machine falls on them all."""
    folder = save_work(splits_of(dataset("MNIST"), recipe), recipe)
    peer("with_digitlab", folder, 1)  # compiles, if this machine never has
    results = {name: {"cold": [], "warm": []} for name in contenders}
    for _ in range(ROUNDS):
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
            rows.append([work * (name == "digitlab"), name, *times, percent(result["accuracies"])])
    show("Training alone", ["Work", "", "Cold", "Warm", "Ratio", "Test accuracy"], rows)


def shapes():
    rows = []
    for shape, recipe in SHAPES.items():
        ours, *others = (median(result["warm"]) for result in race(recipe, 2).values())
        rows.append([shape, f"{ours:.3g} s", *(f"{seconds / ours:.1f}" for seconds in others)])
    show(
        "One epoch of other shapes, warm: our time, and the peers' ratios", ["", *CONTENDERS], rows
    )
