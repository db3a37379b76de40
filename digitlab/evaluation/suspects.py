"""Labels that may be wrong."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from digitlab.evaluation.results import Results
from digitlab.support.history import History
from digitlab.support.spreadsheet import as_text

# Chosen on MNIST's training file with labels changed on purpose: see benchmarks/labels.py.
RIVAL_WEIGHT = 0.3  # a low score for the label says more than a high one for another class
LEAD = 0.33  # how far a flawless network must put the rival ahead, to flag a label
CAUTION = 4.5  # each point of the network's own error adds this much; at 15% it flags nothing
MOST_WRONG_LABELS = 0.25
ENOUGH_REACH = 0.5  # a network that would miss most wrong labels cannot vouch for the rest


@dataclass(frozen=True)
class Suspects:
    suggested: NDArray[np.int64]  # the best class other than the label
    scores: NDArray[np.float64]  # the higher, the more suspect
    flagged: NDArray[np.bool_]
    order: NDArray[np.int64]  # most suspect first
    reach: float  # the share of images that would be flagged if their label were changed at random

    def verdict(self) -> str:
        count = f"{self.flagged.sum():,} of {len(self.flagged):,} labels are flagged for a look."
        if self.reach >= ENOUGH_REACH:
            return count
        doubt = (
            "This network cannot tell whether the labels are right: it is so weak that it would "
            "miss most wrong ones. For a stronger one, run `digitlab recipe best && dvc repro`. "
            "More images help too."
        )
        return f"{count} {doubt}" if self.flagged.any() else doubt

    def table(self, results: Results) -> dict[str, Any]:
        """The columns of data/suspects.csv."""
        splits, names = results.splits, as_text(results.splits.classes)
        columns = {
            "split": splits.names,
            "index": splits.indices,
            "label": names[splits.labels],
            "suggested": names[self.suggested],
            "score": self.scores,
            "flagged": np.array(["false", "true"], object)[self.flagged.astype(int)],
        } | ({"file": as_text(splits.files)} if splits.files else {})
        return {name: column[self.order] for name, column in columns.items()}


def find_suspects(results: Results, history: History) -> Suspects:
    labels, images = results.splits.labels, np.arange(len(results.scores))
    # A network ends up memorising wrong training labels, but resists them in its early epochs.
    evidence = results.scores.copy()
    evidence[results.splits.span("train")] = history.early_scores

    own = evidence[images, labels].astype(float)
    evidence[images, labels] = -1
    suggested, rival = evidence.argmax(axis=1), evidence.max(axis=1).astype(float)
    scores = (RIVAL_WEIGHT * np.log10(rival) - np.log10(own)).round(4)
    margin = LEAD + CAUTION * _own_error(results)
    flagged = np.sqrt(rival) - np.sqrt(own) > margin

    roots = np.sqrt(results.scores)
    reach = np.sum(roots.max(axis=1, keepdims=True) - roots > margin) / (roots.size - len(roots))
    return Suspects(suggested, scores, flagged, np.argsort(-scores, kind="stable"), float(reach))


def _own_error(results: Results) -> float:
    """The share of held-out images that are wrong through the network's fault, not the label's.

    Wrong labels strike easy and hard images alike. So the error rate among the surer half of each
    answer is put down to labels, and the rest to the network.
    """
    held_out = slice(results.splits.span("train").stop, None)
    wrong, predicted = results.wrong[held_out], results.predicted[held_out]
    sureness = results.scores[held_out].max(axis=1)
    sure = np.zeros(len(wrong), bool)
    for answer in np.unique(predicted):
        sure |= (predicted == answer) & (sureness >= np.median(sureness[predicted == answer]))
    # A network that guesses is just as wrong when it is sure, and labels cannot explain that.
    return float(wrong.mean() - min(wrong[sure].mean(), MOST_WRONG_LABELS))
