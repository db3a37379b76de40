"""The numbers behind each chart, as the tables that `dvc plots` draws."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from digitlab.evaluation.results import Results
from digitlab.records.history import History
from digitlab.storage.spreadsheet import as_text

POINTS = 300  # More would make `dvc plots diff` slow and its page large.
FADING = 1 / 60  # Over this fraction of all steps, a step's weight in the mean falls to 1 / e.


def running_mean(costs: NDArray[np.float32]) -> tuple[NDArray[np.int64], NDArray[np.float64]]:
    """Return up to `POINTS` steps, and the mean cost until each. Earlier steps fade out."""
    ends = np.unique(np.linspace(0, len(costs), POINTS + 1)[1:].round().astype(int).clip(min=1))
    starts = np.concatenate([[0], ends[:-1]])
    ages = (ends[:, None] - ends) / (FADING * len(costs))
    weights = np.where(ages >= 0, np.exp(-np.abs(ages)), 0)
    sums = np.add.reduceat(costs.astype(float), starts)
    return ends, (weights * sums).sum(axis=1) / (weights * (ends - starts)).sum(axis=1)


def _thinned(count: int) -> NDArray[np.int64]:
    return np.unique(np.linspace(0, count - 1, min(count, POINTS)).round().astype(np.int64))


def tables(results: Results, history: History) -> dict[str, dict[str, Any]]:
    # DVC pastes these into a page's script. An invisible word joiner keeps any tag from forming.
    """Return each table's columns. The table NAME is saved as plots/NAME.csv."""
    names = as_text(name.replace("<", "<\u2060") for name in results.splits.classes)
    steps, means = running_mean(history.step_costs)
    epochs = _thinned(history.epochs)
    class_costs = history.class_costs[epochs]
    rows, classes = np.nonzero(~np.isnan(class_costs))
    shown = _thinned(len(history.losses))
    places, splits = np.nonzero(~np.isnan(history.losses[shown]))
    points, split_names = shown[places], np.array(["train", "validation"])[splits]
    present, accuracies = results.class_accuracy("test")
    labels, predictions = np.indices((len(names), len(names))).reshape(2, -1)
    return {
        "cost": {"step": steps, "cost": means},
        "last_images": {
            "image": np.arange(len(history.last_costs)) + 1,
            "class": names[history.last_labels],
            "cost": history.last_costs,
        },
        "class_cost": {
            "epoch": epochs[rows] + 1,
            "series": names[classes],
            "cost": class_costs[rows, classes],
        },
        "loss": {
            "images": history.images_seen[points],
            "split": split_names,
            "loss": history.losses[points, splits],
        },
        "accuracy": {
            "images": history.images_seen[points],
            "epoch": history.images_seen[points] / results.splits.counts[0],
            "series": split_names,
            "accuracy": history.accuracies[points, splits],
        },
        "class_accuracy": {"class": names[present], "accuracy": accuracies},
        "confusion": {
            "label": names[labels],
            "predicted": names[predictions],
            "count": results.confusion("test").ravel(),
        },
    }
