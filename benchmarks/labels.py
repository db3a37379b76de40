"""Finding labels that were changed on purpose, beside cleanlab."""

from dataclasses import replace

import numpy as np

from benchmarks.common import dataset, peer, scratch, splits_of, trained_on
from benchmarks.tables import write_table
from digitlab.evaluation.results import Results
from digitlab.evaluation.suspects import find_suspects
from digitlab.model.scoring import choose_engine
from digitlab.settings.params import Train
from digitlab.settings.recipes import ARTICLE, FAST, GOOD
from digitlab.training.train import train

COUNT, FOLDS = 60_000, 5
LOOK_ALIKES = np.array([0, 1, 2, 5, 9, 3, 6, 7, 8, 4])
CASES = [
    ("MNIST", 0.05, False),
    ("MNIST", 0.05, True),
    ("Fashion-MNIST", 0.05, False),
]


def spoiled(data, fraction, look_alikes):
    generator, labels = np.random.default_rng(0), data.labels.copy()
    pool = np.flatnonzero(LOOK_ALIKES[labels[:COUNT]] != labels[:COUNT]) if look_alikes else COUNT
    rows = generator.choice(pool, round(fraction * COUNT), replace=False)
    random = (labels[rows] + generator.integers(1, 10, len(rows))) % 10
    labels[rows] = LOOK_ALIKES[labels[rows]] if look_alikes else random
    return replace(data, labels=labels)


def suspects_of(splits, recipe):
    examples = splits.examples("train"), splits.examples("validation")
    network, history = train(Train(**recipe["train"], seed=0), *examples, 10)
    return find_suspects(
        Results(splits, network.scores(splits.inputs, choose_engine(compiled=True))), history
    )


def by_digitlab(splits, recipe):
    suspects = suspects_of(splits, recipe)
    return suspects.order[suspects.order < COUNT], suspects.flagged[:COUNT]


def by_cleanlab(splits, recipe):
    """Our trainer makes the cross-validated scores."""
    folder, inputs, labels = scratch(), splits.inputs[:COUNT], splits.labels[:COUNT]
    np.save(folder / "labels", labels)
    scores, folds = np.zeros((COUNT, 10)), np.random.default_rng(0).permutation(COUNT) % FOLDS
    for held in (folds == fold for fold in range(FOLDS)):
        network = trained_on(inputs[~held], labels[~held], recipe)
        scores[held] = network.scores(inputs[held], choose_engine(compiled=True))
    np.save(folder / "scores", scores)
    _, result = peer("with_cleanlab", folder)
    return np.array(result["order"]), np.array(result["flagged"])


METHODS = {"digitlab": (by_digitlab, GOOD), "cleanlab": (by_cleanlab, GOOD)}


def labels():
    rows = []
    for source, fraction, look_alikes in CASES:
        splits = splits_of(spoiled(dataset(source), fraction, look_alikes), FAST)
        planted = (splits.labels != dataset(source).labels[splits.rows])[:COUNT]
        case = f"{source}, {fraction:.0%} {'look-alike swaps' if look_alikes else 'at random'}"
        for name, (method, recipe) in METHODS.items():
            order, flagged = method(splits, recipe)
            found = planted[order[: planted.sum()]], planted[flagged], flagged[planted]
            f1 = 2 * np.sum(flagged & planted) / (flagged.sum() + planted.sum())
            fractions = (f"{each.mean():.1%}" for each in found)
            rows.append([case, name, *fractions, f"{f1:.3f}"])
            case = ""
    write_table("planted-labels", ["Case", "Method", "Top k", "Precision", "Recall", "F1"], rows)
    few_images()


def few_images():
    """2,000 Fashion-MNIST images with 40 wrong labels, as more of those are corrected."""
    data, rows = dataset("Fashion-MNIST"), []
    for seed in 10, 11, 12:
        generator = np.random.default_rng(seed)
        training = generator.choice(np.flatnonzero(~data.for_test), 1600, replace=False)
        tests = generator.choice(np.flatnonzero(data.for_test), 400, replace=False)
        chosen = np.sort(np.concatenate([training, tests]))
        names = "images", "labels", "ids", "indices", "parts"
        arrays = {name: getattr(data, name)[chosen] for name in names}
        few = replace(data, **arrays, originals=np.arange(len(chosen)))
        planted, labels = generator.choice(2000, 40, replace=False), few.labels.copy()
        labels[planted] = (labels[planted] + generator.integers(1, 10, 40)) % 10
        splits = splits_of(replace(few, labels=labels), GOOD)
        truth, cells = few.labels[splits.rows], []
        for corrected in 0, 20, 40:
            reviewed = np.isin(splits.rows, planted[:corrected])
            labels = np.where(reviewed, truth, splits.labels)
            flagged = suspects_of(replace(splits, labels=labels, reviewed=reviewed), GOOD).flagged
            cells.append(f"{flagged.sum()} ({np.sum(flagged & (labels != truth))})")
        rows.append([seed, *cells])
    header = ["Seed", "40 wrong", "20 wrong", "None wrong"]
    write_table("few-images", header, rows)


def clean_labels():
    rows = []
    for name, recipe in {"article": ARTICLE, "fast": FAST, "good": GOOD}.items():
        flags = (
            suspects_of(splits_of(dataset(s), recipe), recipe).flagged for s in ("sample", "MNIST")
        )
        rows.append([f"`{name}`", *(f"{f.sum()} of {len(f):,} ({f.mean():.2%})" for f in flags)])
    write_table("clean-labels", ["Recipe", "Sample", "MNIST"], rows)
