"""Labels that may be wrong."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from digitlab.evaluation.results import Results
from digitlab.support.history import History
from digitlab.support.spreadsheet import as_text

# An answer is sure from this share of what the surest tenth of that class's answers get.
SURE, SUREST = 0.78, 0.9
# The label's low score says more than a rival's high one, or than their being often mixed up.
RIVAL_WEIGHT, PAIR_WEIGHT, RAREST_PAIR = 0.3, 0.25, 0.001
MOST_OWN_ERROR = 0.12  # a network that errs more than this takes its own mistakes for the labels'
MOST_WRONG_LABELS = 0.25


@dataclass(frozen=True)
class Suspects:
    suggested: NDArray[np.int64]  # the best class other than the label
    scores: NDArray[np.float64]  # the higher, the more suspect
    flagged: NDArray[np.bool_]
    order: NDArray[np.int64]  # most suspect first
    evidence: NDArray[np.float32]  # (images, classes)
    can_tell: bool

    def verdict(self) -> str:
        if self.can_tell:
            return f"{self.flagged.sum():,} of {len(self.flagged):,} labels are flagged for a look."
        return (
            "This network is too weak to judge labels, so it cannot tell whether they are right. "
            "Run `digitlab recipe good && dvc repro`, or `adapt` for a few digits of your own. "
            "More images help too."
        )

    def table(self, results: Results) -> dict[str, Any]:
        """The columns of data/suspects.csv."""
        columns = results.per_image(
            suggested=as_text(results.splits.classes)[self.suggested],
            score=self.scores,
            flagged=np.array(["false", "true"], object)[self.flagged.astype(int)],
        )
        return {name: column[self.order] for name, column in columns.items()}


def find_suspects(results: Results, history: History) -> Suspects:
    """Rank every label, and flag as many as seem to be wrong."""
    splits, images = results.splits, np.arange(len(results.scores))
    labels, evidence = splits.labels, results.scores.copy()
    # A network ends up memorising wrong training labels, but resists them in its early epochs.
    evidence[splits.span("train")] = history.early_scores
    counts = wrong_label_counts(evidence[splits.distinct], labels[splits.distinct])
    mix_ups = counts / counts.sum(axis=1, keepdims=True).clip(min=1) + RAREST_PAIR

    rivals = evidence.copy()
    rivals[images, labels] = -1
    suggested = rivals.argmax(axis=1)
    scores = (
        RIVAL_WEIGHT * np.log10(rivals.max(axis=1), dtype=float)
        - np.log10(evidence[images, labels], dtype=float)
        + PAIR_WEIGHT * np.log10(mix_ups[suggested, labels] / mix_ups[labels, labels])
    ).round(4)
    order = np.argsort(-scores, kind="stable")

    flagged, can_tell = np.zeros(len(labels), bool), _own_error(results) <= MOST_OWN_ERROR
    if can_tell:
        flagged[order[splits.distinct[order]][: round(counts.sum() - counts.trace())]] = True
    return Suspects(suggested, scores, flagged & ~splits.reviewed, order, evidence, can_tell)


def wrong_label_counts(evidence: NDArray[np.float32], labels: NDArray[np.int64]) -> NDArray[Any]:
    """An estimate of how many images of each true class (rows) bear each label (columns).

    Wrong labels strike easy and hard images alike. So their share among the images that the network
    is sure of stands for all, up to as many as it disagrees with.
    """
    classes, answers, sureness = evidence.shape[1], evidence.argmax(axis=1), evidence.max(axis=1)
    counts = np.zeros((classes, classes))
    for answer in np.unique(answers):
        given, how_sure = labels[answers == answer], sureness[answers == answer]
        sure = given[how_sure >= SURE * np.quantile(how_sure, SUREST)]
        scaled = np.bincount(sure, minlength=classes) * len(given) / len(sure)
        counts[answer] = np.minimum(scaled, np.bincount(given, minlength=classes))
    return counts


def _own_error(results: Results) -> float:
    """The share of held-out images that are wrong through the network's fault, not the label's.

    The error rate among the surer half of each answer is put down to labels.
    """
    held_out = slice(results.splits.span("train").stop, None)
    wrong, predicted = results.wrong[held_out], results.predicted[held_out]
    sureness = results.scores[held_out].max(axis=1)
    sure = np.zeros(len(wrong), bool)
    for answer in np.unique(predicted):
        sure |= (predicted == answer) & (sureness >= np.median(sureness[predicted == answer]))
    # A network that guesses is just as wrong when it is sure, and labels cannot explain that.
    return float(wrong.mean() - min(wrong[sure].mean(), MOST_WRONG_LABELS))
