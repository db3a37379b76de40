"""The numbers behind each chart, as the tables that `dvc plots` draws."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from digitlab.evaluation.results import Results
from digitlab.support.history import History
from digitlab.support.spreadsheet import as_text

POINTS = 300  # more would make `dvc plots diff` slow and its page large
FADING = 1 / 60  # of all steps, over which a step's weight falls to 1 / e


def running_mean(costs: NDArray[np.float32]) -> tuple[NDArray[np.int64], NDArray[np.float64]]:
    """Up to `POINTS` steps, and the mean cost until each. Earlier steps fade out smoothly."""
    ends = np.unique(np.linspace(0, len(costs), POINTS + 1)[1:].round().astype(int).clip(min=1))
    starts = np.concatenate([[0], ends[:-1]])
    ages = (ends[:, None] - ends) / (FADING * len(costs))
    weights = np.exp(-ages.clip(min=0)) * (ages >= 0)
    sums = np.add.reduceat(costs.astype(float), starts)
    return ends, (weights * sums).sum(axis=1) / (weights * (ends - starts)).sum(axis=1)


def tables(results: Results, history: History) -> dict[str, dict[str, Any]]:
    # DVC pastes these into a page's script. An invisible word joiner keeps any tag from forming.
    names = as_text(name.replace("<", "<\u2060") for name in results.splits.classes)
    steps, means = running_mean(history.step_costs)
    total = len(history.accuracies)
    epochs = np.unique(np.linspace(0, total - 1, min(total, POINTS)).round().astype(int))
    class_costs = history.class_costs[epochs]
    rows, classes = np.nonzero(~np.isnan(class_costs))
    points, series = np.nonzero(~np.isnan(history.accuracies[epochs]))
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
        "accuracy": {
            "epoch": epochs[points] + 1,
            "series": np.array(["train", "validation"])[series],
            "accuracy": history.accuracies[epochs[points], series],
        },
        "class_accuracy": {"class": names[present], "accuracy": accuracies},
        "confusion": {
            "label": names[labels],
            "predicted": names[predictions],
            "count": results.confusion("test").ravel(),
        },
    }
