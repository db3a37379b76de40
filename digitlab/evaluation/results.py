"""A network's answers for every image, and the figures that sum them up."""

import hashlib
import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from digitlab.support.dataset import spell
from digitlab.support.splits import SPLITS, Splits
from digitlab.support.spreadsheet import as_text

Z95 = 1.959964
UNEVEN = 1.5  # the commonest class against the rarest, from which plain accuracy can mislead


def wilson_interval(correct: float, count: int) -> tuple[float, float]:
    """The 95% interval of an accuracy. Unlike the usual one, it holds up near 100%.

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
        """From the scores of the splits' images, followed by those of the dropped ones."""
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
        """Counts by label (rows) and prediction (columns)."""
        rows, classes = self.splits.counted(split), len(self.splits.classes)
        cells = self.splits.labels[rows] * classes + self.predicted[rows]
        return np.bincount(cells, minlength=classes**2).reshape(classes, classes)

    def class_accuracy(self, split: str) -> tuple[NDArray[np.int64], NDArray[np.float64]]:
        """The classes that have images in the split, and the share of each that is read right."""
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
        """Each class's images, from the largest error to the smallest."""
        rows = self.splits.counted(split)
        order = rows[np.argsort(-self.errors[rows], kind="stable")]
        labels = self.splits.labels[order]
        return [order[labels == label] for label in range(len(self.splits.classes))]

    def summary(self) -> dict[str, dict[str, Any]]:
        """The content of metrics/scores.json. DVC's tables skip lists, which keeps them narrow."""
        summary: dict[str, dict[str, Any]] = {}
        for split, with_copies in zip(SPLITS, self.splits.counts, strict=True):
            rows = self.splits.counted(split)
            right, summary[split] = ~self.wrong[rows], {}
            if len(rows):
                summary[split]["accuracy"] = round(float(right.mean()), 6)
                summary[split]["cost"] = round(float(self.errors[rows].mean()), 6)
            summary[split]["correct_of"] = [int(right.sum()), len(rows)]
            summary[split]["distinct_of"] = [len(rows), with_copies]
        for split in SPLITS[1:]:
            summary[split]["hashes"] = self._hashes(split)
            summary[split] |= self._if_uneven(split)
        for split, learnt in zip(SPLITS[1:], self.splits.learnt_counts, strict=True):
            if learnt:
                summary[split]["learnt_of"] = [learnt, learnt + len(self.splits.counted(split))]
        if "accuracy" not in summary["test"]:
            return summary

        interval = wilson_interval(*summary["test"]["correct_of"])
        summary["test"]["interval"] = [round(end, 6) for end in interval]

        rows, dropped = self.splits.counted("test"), len(self.splits.dropped_labels)
        if dropped or np.any(self.splits.labels[rows] != self.splits.source_labels[rows]):
            same = int(np.sum(self.predicted[rows] == self.splits.source_labels[rows]))
            summary["test"]["uncorrected"] = [same + self.dropped_right, len(rows) + dropped]

        if self.splits.writers is not None:
            tested = set(self.splits.writers[rows])
            new = tested - set(self.splits.writers[self.splits.span("train")])
            summary["test"]["new_writers_of"] = [len(new), len(tested)]

        return summary

    def _if_uneven(self, split: str) -> dict[str, Any]:
        present, accuracies = self.class_accuracy(split)
        sizes = self.confusion(split).sum(axis=1)[present]
        if not len(sizes) or sizes.max() < UNEVEN * sizes.min():
            return {}
        commonest = [int(sizes.max()), int(sizes.sum())]
        return {"balanced": round(float(accuracies.mean()), 6), "commonest_of": commonest}

    def _hashes(self, split: str) -> list[str]:
        """Of the images, and of their labels. Accuracies are comparable only if both agree."""
        rows = self.splits.counted(split)
        rows = rows[np.argsort(self.splits.ids[rows])]
        labels = "\0".join(self.splits.classes[label] for label in self.splits.labels[rows])
        contents = self.splits.ids[rows].astype("<u8").tobytes(), labels.encode()
        return [hashlib.sha256(content).hexdigest()[:7] for content in contents]

    def learnt_nothing(self) -> bool:
        """Whether always answering the commonest class would do as well on the training images."""
        confusion = self.confusion("train")
        return bool(confusion.trace() <= confusion.sum(axis=1).max())

    def table(self) -> dict[str, Any]:
        """The columns of data/predictions.csv."""
        return self.per_image(
            predicted=as_text(self.splits.classes)[self.predicted],
            error=self.errors,
            label_score=self.label_scores,
            predicted_score=self.scores.max(axis=1),
            counted=np.where(self.splits.is_counted, "true", "false"),
        )

    def per_image(self, **columns: Any) -> dict[str, Any]:
        """These columns, between those that say which image each row is about."""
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


def headline(summary: dict[str, dict[str, Any]]) -> str:
    correct, count = summary["test"]["correct_of"]
    figures = []
    if count:
        low, high = summary["test"]["interval"]
        figures.append(
            f"{correct / count:.2%} of the test images correctly "
            f"({count - correct:,} wrong of {count:,}; 95% interval {low:.2%} to {high:.2%}), "
        )
    if "accuracy" in summary["validation"]:
        figures.append(f"{summary['validation']['accuracy']:.2%} of the validation images, ")
    if figures:
        figures.append("and ")
    text = (
        f"The network reads {''.join(figures)}"
        f"{summary['train']['accuracy']:.2%} of the images that it was trained on."
    )
    if "new_writers_of" in summary["test"]:
        text += " " + _about_writers(*summary["test"]["new_writers_of"])
    for split in "test", "validation":
        learnt, total = summary[split].get("learnt_of", (0, None))
        if learnt == total:
            text += (
                f" There is no {split} figure: the model in train.start_from has already learnt "
                f"all {total:,} {split} images."
            )
        elif learnt:
            text += (
                f" The model in train.start_from has already learnt {learnt:,} of the {total:,} "
                f"{split} images, so those do not count."
            )
    if "uncorrected" in summary["test"]:
        right, total = summary["test"]["uncorrected"]
        text += (
            f" On the test images and labels as they were before any correction, it reads "
            f"{right / total:.2%} correctly."
        )
    if "balanced" in summary["test"]:
        text += (
            f" The classes are uneven. The balanced accuracy, which weighs them all alike, is "
            f"{summary['test']['balanced']:.2%}, and always answering the commonest class would "
            f"read {summary['test']['commonest_of'][0] / count:.2%} correctly."
        )
    return text


def _about_writers(new: int, tested: int) -> str:
    if new < tested:
        return (
            f"It was trained on images by {tested - new:,} of the {tested:,} test writers, so it "
            "may read a new hand less well."
        )
    writers = "one writer" if tested == 1 else f"{tested:,} writers"
    return f"Whole writers are held out: the test images are by {writers} that it has never seen."
