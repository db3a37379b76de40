"""Labels that may be wrong."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from digitlab.errors import listed
from digitlab.evaluation.results import Results, wilson_interval
from digitlab.records.history import History
from digitlab.records.splits import Splits
from digitlab.settings.recipes import GOOD
from digitlab.storage.spreadsheet import as_text

# A prediction's confidence is compared with this quantile of its class's predictions.
REFERENCE_QUANTILE = 0.9
# A prediction is confident from this fraction of that quantile.
CONFIDENT = 0.78
# A rival's high evidence says less than the label's low evidence, whose weight in the score is 1.
RIVAL_WEIGHT = 0.3
# This is the weight in the score of how often the two classes are mixed up.
PAIR_WEIGHT = 0.25
# Every pair of classes is taken to be mixed up at least this often.
RAREST_PAIR = 0.001
# A class is learnt if the network surely agrees with at least this fraction of its labels.
LEAST_AGREEMENT = 0.2
# A flag needs this score even from a network that makes no mistakes.
LEAST_SCORE = 0.14
# Flags dwindle to none as the network's own error rises to this.
MOST_OWN_ERROR = 0.22
# Above this quantile of confidence, a disagreement is put down to the label.
SUREST_QUANTILE = 0.75
# At most this fraction of the labels is taken to be wrong.
MOST_WRONG_LABELS = 0.25


@dataclass(frozen=True)
class Suspects:
    suggested: NDArray[np.int64]  # the best class other than the label
    scores: NDArray[np.float64]  # the higher, the more suspect
    flagged: NDArray[np.bool_]
    order: NDArray[np.int64]  # most suspect first
    evidence: NDArray[np.float32]  # (images, classes)
    notes: tuple[str, ...]  # what held flags back, and what to do about it
    can_tell: bool

    def verdict(self) -> str:
        if self.can_tell:
            count, total = self.flagged.sum(), len(self.flagged)
            first = f"{count:,} of {total:,} labels are flagged for a look."
        else:
            first = "This run cannot tell whether the labels are right."
        return " ".join([first, *self.notes])

    def table(self, results: Results) -> dict[str, Any]:
        """Return the columns of data/suspects.csv."""
        columns = results.per_image(
            suggested=as_text(results.splits.classes)[self.suggested],
            score=self.scores,
            flagged=np.array(["false", "true"], object)[self.flagged.astype(int)],
        )
        return {name: column[self.order] for name, column in columns.items()}


def find_suspects(results: Results, history: History) -> Suspects:
    """Rank every label, and flag those that the network is strong enough to call wrong."""
    splits = results.splits
    labels, evidence = splits.labels, results.scores.copy()
    # A network ends up memorising wrong training labels, but resists them in its early epochs.
    evidence[splits.span("train")] = history.early_scores
    unlearnt = _unlearnt_classes(evidence[splits.is_counted], labels[splits.is_counted])
    in_unlearnt_class = np.isin(labels, list(unlearnt))
    judged = splits.is_counted & ~in_unlearnt_class

    counts = wrong_label_counts(evidence[judged], labels[judged])
    suggested, scores = _suggestions(evidence, labels, counts)
    # A class that the network has not learnt is no evidence against its labels.
    scores[in_unlearnt_class] = np.minimum(scores[in_unlearnt_class], 0)
    order = np.argsort(-scores, kind="stable")
    flagged = np.zeros(len(labels), bool)

    held_out = np.concatenate([splits.counted("validation"), splits.counted("test")])
    if len(held_out) == 0:
        note = (
            "Every validation and test image is one that the network has learnt, so its own "
            "mistakes cannot be measured. Add images that it has not seen."
        )
        return Suspects(suggested, scores, flagged, order, evidence, (note,), can_tell=False)

    own_error = _own_error(results, held_out)
    weakness = (
        f"The network disagrees with {results.wrong[held_out].mean():.1%} of the validation and "
        f"test labels, and on about {own_error:.1%} the mistake is its own. Flags get fewer as "
        f"that figure rises, and end at {MOST_OWN_ERROR:.0%}. {_advice(splits)}"
    )
    if own_error >= MOST_OWN_ERROR:
        return Suspects(suggested, scores, flagged, order, evidence, (weakness,), can_tell=False)

    # The estimated count includes the network's own confident mistakes. So the weaker the network
    # is, the fewer labels it may dispute, and the higher the score that a flag needs.
    strength = 1 - own_error / MOST_OWN_ERROR
    estimated = round(counts.sum() - counts.trace())
    allowed = math.ceil(strength * MOST_WRONG_LABELS * judged.sum())
    candidates = order[judged[order]][: min(estimated, allowed)]
    flagged[candidates] = scores[candidates] >= LEAST_SCORE - math.log10(strength)

    notes = []
    if flagged.sum() < estimated:
        notes.append(f"Less clear cases are left out. {weakness}")
    if unlearnt:
        names = [f"{splits.classes[label]} ({figure})" for label, figure in unlearnt.items()]
        notes.append(
            "These classes cannot be judged, because the network agrees with too few of their "
            f"labels: {listed(names, 12)}. Look through them yourself, or add images to them."
        )
    flagged &= ~splits.reviewed
    return Suspects(suggested, scores, flagged, order, evidence, tuple(notes), can_tell=True)


def _unlearnt_classes(evidence: NDArray[np.float32], labels: NDArray[np.int64]) -> dict[int, str]:
    """Return the classes that the network has not learnt, and how many labels it agrees with."""
    agrees = evidence.argmax(axis=1) == labels
    unlearnt = {}
    for label in np.unique(labels):
        agreed, count = int(agrees[labels == label].sum()), int(np.sum(labels == label))
        least_agreement, _ = wilson_interval(agreed, count)
        if least_agreement < LEAST_AGREEMENT:
            unlearnt[int(label)] = f"{agreed:,} of {count:,}"
    return unlearnt


def _suggestions(
    evidence: NDArray[np.float32], labels: NDArray[np.int64], counts: NDArray[np.float64]
) -> tuple[NDArray[np.int64], NDArray[np.float64]]:
    """Return each image's best class other than its label, and how suspect the label is."""
    images = np.arange(len(labels))
    mix_ups = counts / counts.sum(axis=1, keepdims=True).clip(min=1) + RAREST_PAIR

    rivals = evidence.copy()
    rivals[images, labels] = -1
    suggested = rivals.argmax(axis=1)
    scores = (
        RIVAL_WEIGHT * np.log10(rivals.max(axis=1), dtype=float)
        - np.log10(evidence[images, labels], dtype=float)
        + PAIR_WEIGHT * np.log10(mix_ups[suggested, labels] / mix_ups[labels, labels])
    ).round(4)
    return suggested, scores


def wrong_label_counts(evidence: NDArray[np.float32], labels: NDArray[np.int64]) -> NDArray[Any]:
    """Estimate how many images of each true class (rows) bear each label (columns).

    Wrong labels strike easy and hard images alike. So their fraction among the confident
    predictions stands for all, up to as many as the network disagrees with.
    """
    classes = evidence.shape[1]
    predicted, confidence = evidence.argmax(axis=1), evidence.max(axis=1)
    counts = np.zeros((classes, classes))
    for prediction in np.unique(predicted):
        given, confidences = labels[predicted == prediction], confidence[predicted == prediction]
        confident = given[confidences >= CONFIDENT * np.quantile(confidences, REFERENCE_QUANTILE)]
        scaled = np.bincount(confident, minlength=classes) * len(given) / len(confident)
        counts[prediction] = np.minimum(scaled, np.bincount(given, minlength=classes))
    return counts


def _own_error(results: Results, held_out: NDArray[np.int64]) -> float:
    """Return the fraction of held-out images that are wrong through the network's own fault.

    The error rate among each class's surest predictions is put down to labels. Few images make that
    rate noisy, so only the low end of its 95% interval is taken.
    """
    wrong, predicted = results.wrong[held_out], results.predicted[held_out]
    confidence = results.scores[held_out].max(axis=1)
    surest = np.zeros(len(held_out), bool)
    for prediction in np.unique(predicted):
        group = predicted == prediction
        surest[group] = confidence[group] >= np.quantile(confidence[group], SUREST_QUANTILE)
    wrong_labels, _ = wilson_interval(int(wrong[surest].sum()), int(surest.sum()))
    # A network that guesses is just as wrong when it is sure, and labels cannot explain that.
    return max(0.0, float(wrong.mean()) - min(wrong_labels, MOST_WRONG_LABELS))


def _advice(splits: Splits) -> str:
    """Say how to get a stronger network. `good` is named only where it cannot be in use."""
    if max(splits.inputs.shape[1:3]) < GOOD["preprocess"]["size"]:
        return "For a stronger network, run `digitlab recipe good && dvc repro`."
    return "More images of each class would make it stronger."
