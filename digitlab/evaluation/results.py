"""A network's answers for every image, and the figures that sum them up."""

import hashlib
import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from digitlab.records.dataset import spell
from digitlab.records.splits import SPLITS, Splits
from digitlab.storage.spreadsheet import as_text

# 95% of a normal distribution lies within so many standard deviations of its mean.
Z95 = 1.959964
# Plain accuracy can mislead once the commonest class is so many times as large as the rarest.
UNEVEN = 1.5


def wilson_interval(correct: float, count: int) -> tuple[float, float]:
    """Return the 95% interval of an accuracy. Unlike the usual one, it holds up near 100%.

    scipy.stats has it too, but its import would show in every run.
    """
    middle = correct + Z95**2 / 2
    reach = Z95 * math.sqrt(correct * (count - correct) / count + Z95**2 / 4)
    return (middle - reach) / (count + Z95**2), (middle + reach) / (count + Z95**2)


def image_errors(scores: NDArray[np.float32], labels: NDArray[np.int64]) -> NDArray[np.float64]:
    """Return the article's cost: half the summed squared difference from the one-hot label."""
    misses = scores.copy()
    misses[np.arange(len(misses)), labels] -= 1
    return np.asarray(np.square(misses, out=misses).sum(axis=1, dtype=float) / 2)


@dataclass(frozen=True)
class Results:
    splits: Splits
    scores: NDArray[np.float32]  # (images, classes)
    dropped_right: int = 0  # of the test images that a correction dropped

    @classmethod
    def of(cls, splits: Splits, scores: NDArray[np.float32]) -> Self:
        """Take the scores of the splits' images, followed by those of the dropped ones."""
        kept, dropped = np.split(scores, [len(splits.labels)])
        return cls(splits, kept, int(np.sum(dropped.argmax(axis=1) == splits.dropped_labels)))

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
        return image_errors(self.scores, self.splits.labels)

    def confusion(self, split: str) -> NDArray[np.int64]:
        """Count the images by label (rows) and prediction (columns)."""
        rows, classes = self.splits.counted(split), len(self.splits.classes)
        cells = self.splits.labels[rows] * classes + self.predicted[rows]
        return np.bincount(cells, minlength=classes**2).reshape(classes, classes)

    def class_accuracy(self, split: str) -> tuple[NDArray[np.int64], NDArray[np.float64]]:
        """Return the classes that have images in the split, and the accuracy of each."""
        confusion = self.confusion(split)
        present = np.flatnonzero(confusion.sum(axis=1))
        return present, confusion[present, present] / confusion[present].sum(axis=1)

    def writer_accuracy(self) -> list[tuple[str, str, int, float]]:
        """Return the split, name, images and accuracy of each writer, with the worst test first."""
        if self.splits.writers is None:
            return []
        table = []
        for split in reversed(SPLITS):
            rows = self.splits.counted(split)
            names, writers = np.unique(self.splits.writers[rows], return_inverse=True)
            counts = np.bincount(writers)
            accuracies = np.bincount(writers, ~self.wrong[rows]) / counts
            for n in np.argsort(accuracies, kind="stable"):
                table.append((split, str(names[n]), int(counts[n]), float(accuracies[n])))
        return table

    def ranked(self, split: str) -> list[NDArray[np.int64]]:
        """Return each class's images, from the largest error to the smallest."""
        rows = self.splits.counted(split)
        order = rows[np.argsort(-self.errors[rows], kind="stable")]
        labels = self.splits.labels[order]
        return [order[labels == label] for label in range(len(self.splits.classes))]

    def summary(self) -> dict[str, dict[str, Any]]:
        """Return the content of metrics/scores.json. Lists stay out of DVC's tables of it."""
        summary = {split: self._basic_figures(split) for split in SPLITS}
        for split, learnt in zip(("validation", "test"), self.splits.learnt_counts, strict=True):
            summary[split]["hashes"] = self._hashes(split)
            summary[split] |= self._figures_if_uneven(split)
            if learnt:
                summary[split]["learnt_of"] = [learnt, learnt + len(self.splits.counted(split))]
        if "accuracy" in summary["test"]:
            summary["test"] |= self._test_figures(*summary["test"]["correct_of"])
        return summary

    def _basic_figures(self, split: str) -> dict[str, Any]:
        rows = self.splits.counted(split)
        is_right = ~self.wrong[rows]
        figures: dict[str, Any] = {}
        if len(rows):
            figures["accuracy"] = round(float(is_right.mean()), 6)
            figures["cost"] = round(float(self.errors[rows].mean()), 6)
        figures["correct_of"] = [int(is_right.sum()), len(rows)]
        figures["distinct_of"] = [len(rows), self.splits.counts[SPLITS.index(split)]]
        return figures

    def _test_figures(self, correct: int, count: int) -> dict[str, Any]:
        splits, rows = self.splits, self.splits.counted("test")
        figures = {"interval": [round(end, 6) for end in wilson_interval(correct, count)]}

        dropped = len(splits.dropped_labels)
        if dropped or np.any(splits.labels[rows] != splits.source_labels[rows]):
            same = int(np.sum(self.predicted[rows] == splits.source_labels[rows]))
            figures["uncorrected"] = [same + self.dropped_right, count + dropped]

        if splits.writers is not None:
            tested = set(splits.writers[rows])
            new = tested - set(splits.writers[splits.span("train")])
            figures["new_writers_of"] = [len(new), len(tested)]
        return figures

    def _figures_if_uneven(self, split: str) -> dict[str, Any]:
        present, accuracies = self.class_accuracy(split)
        sizes = self.confusion(split).sum(axis=1)[present]
        if not len(sizes) or sizes.max() < UNEVEN * sizes.min():
            return {}
        commonest = [int(sizes.max()), int(sizes.sum())]
        return {"balanced": round(float(accuracies.mean()), 6), "commonest_of": commonest}

    def _hashes(self, split: str) -> list[str]:
        """Hash the images and their labels. Accuracies are comparable only if both agree."""
        rows = self.splits.counted(split)
        rows = rows[np.argsort(self.splits.ids[rows])]
        labels = "\0".join(self.splits.classes[label] for label in self.splits.labels[rows])
        contents = self.splits.ids[rows].astype("<u8").tobytes(), labels.encode()
        return [hashlib.sha256(content).hexdigest()[:7] for content in contents]

    def learnt_nothing(self) -> bool:
        """Return whether always answering the commonest class would do as well in training."""
        confusion = self.confusion("train")
        return bool(confusion.trace() <= confusion.sum(axis=1).max())

    def table(self) -> dict[str, Any]:
        """Return the columns of data/predictions.csv."""
        return self.per_image(
            predicted=as_text(self.splits.classes)[self.predicted],
            error=self.errors,
            label_score=self.label_scores,
            predicted_score=self.scores.max(axis=1),
            counted=np.where(self.splits.is_counted, "true", "false"),
        )

    def per_image(self, **columns: Any) -> dict[str, Any]:
        """Put these columns between those that say which image each row is about."""
        splits = self.splits
        table = {
            "split": splits.names,
            "index": splits.indices,
            "id": spell(splits.ids),
            "label": as_text(splits.classes)[splits.labels],
            **columns,
        }
        if splits.writers is not None:
            table["writer"] = as_text(splits.writers.tolist())
        if splits.files:
            table["file"] = as_text(splits.files)
        return table
