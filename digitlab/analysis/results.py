"""A network's answers for every image, and the figures that sum them up."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from digitlab.datasets.dataset import spell
from digitlab.datasets.splits import SPLITS, Splits
from digitlab.spreadsheet import as_text

Z95 = 1.959964


def wilson_interval(correct: int, count: int) -> tuple[float, float]:
    """The 95% interval of an accuracy. Unlike the usual one, it holds up near 100%."""
    middle = correct + Z95**2 / 2
    reach = Z95 * math.sqrt(correct * (count - correct) / count + Z95**2 / 4)
    return (middle - reach) / (count + Z95**2), (middle + reach) / (count + Z95**2)


@dataclass(frozen=True)
class Results:
    splits: Splits
    scores: NDArray[np.float32]  # (images, classes)

    @cached_property
    def predicted(self) -> NDArray[np.int64]:
        return np.asarray(self.scores.argmax(axis=1))

    @cached_property
    def wrong(self) -> NDArray[np.bool_]:
        return np.asarray(self.predicted != self.splits.labels)

    @cached_property
    def label_scores(self) -> NDArray[np.float32]:
        return self.scores[np.arange(len(self.scores)), self.splits.labels]

    @cached_property
    def errors(self) -> NDArray[np.float64]:
        """The article's cost: half the summed squared difference from the one-hot label."""
        misses = self.scores.copy()
        misses[np.arange(len(misses)), self.splits.labels] -= 1
        return np.asarray(np.square(misses, out=misses).sum(axis=1, dtype=float) / 2)

    def confusion(self, split: str) -> NDArray[np.int64]:
        """Counts by label (rows) and prediction (columns)."""
        span, classes = self.splits.span(split), len(self.splits.classes)
        cells = self.splits.labels[span] * classes + self.predicted[span]
        return np.bincount(cells, minlength=classes**2).reshape(classes, classes)

    def ranked(self, split: str) -> list[NDArray[np.int64]]:
        """Each class's images, from the largest error to the smallest."""
        span = self.splits.span(split)
        order = span.start + np.argsort(-self.errors[span], kind="stable")
        labels = self.splits.labels[order]
        return [order[labels == label] for label in range(len(self.splits.classes))]

    def summary(self) -> dict[str, dict[str, Any]]:
        """The content of metrics/scores.json. DVC's tables skip lists, which keeps them narrow."""
        summary: dict[str, dict[str, Any]] = {}
        for split in SPLITS:
            right = ~self.wrong[self.splits.span(split)]
            counts = [int(right.sum()), len(right)]
            summary[split] = {"accuracy": round(float(right.mean()), 6), "correct_of": counts}
        interval = wilson_interval(*summary["test"]["correct_of"])
        summary["test"]["interval"] = [round(end, 6) for end in interval]
        return summary

    def costs(self) -> dict[str, dict[str, float]]:
        """The content of metrics/costs.json. Short keys keep DVC's table within 120 columns."""
        means = {split[:5]: self.errors[self.splits.span(split)].mean() for split in SPLITS}
        return {"cost": {name: round(float(mean), 6) for name, mean in means.items()}}

    def table(self) -> dict[str, Any]:
        """The columns of data/predictions.csv."""
        splits, names = self.splits, as_text(self.splits.classes)
        return {
            "split": splits.names,
            "index": splits.indices,
            "id": spell(splits.ids),
            "label": names[splits.labels],
            "predicted": names[self.predicted],
            "error": self.errors,
            "label_score": self.label_scores,
            "predicted_score": self.scores.max(axis=1),
        } | ({"file": as_text(splits.files)} if splits.files else {})


def headline(summary: dict[str, dict[str, Any]]) -> str:
    (correct, count), (low, high) = summary["test"]["correct_of"], summary["test"]["interval"]
    return (
        f"The network reads {correct / count:.2%} of the test images correctly "
        f"({count - correct:,} wrong of {count:,}; 95% interval {low:.2%} to {high:.2%}), "
        f"{summary['validation']['accuracy']:.2%} of the validation images, and "
        f"{summary['train']['accuracy']:.2%} of the images that it was trained on."
    )
