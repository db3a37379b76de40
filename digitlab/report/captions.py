"""The report's charts in plain words."""

from typing import Any

from digitlab.evaluation.results import Results
from digitlab.support.history import ACCURACY_SAMPLE, History

OVERFITTING = 0.03  # a lead of the training accuracy over the validation accuracy


def captions(results: Results, history: History, epochs_asked: int) -> dict[str, str]:
    """By the name of each chart's file."""
    epochs, accuracy = len(history.accuracies), "Accuracy after each pass over the training images."
    if max(results.splits.counts[:2]) > ACCURACY_SAMPLE:
        accuracy += (
            f" It is taken on at most {ACCURACY_SAMPLE:,} images of each split, so it ends a "
            "little off the figures above."
        )
    if not epochs_asked:
        accuracy += " The model was not trained: these charts show one pass without updates."
    elif epochs > epochs_asked:
        accuracy += f" There were {epochs} passes, not {epochs_asked}, to reach train.min_steps."
    return {
        "cost": "Each dot is one update's cost. The line, their running mean, falls as it learns.",
        "last_images": "The last images of training. A tall peak is one that it still finds hard.",
        "class_cost": "The mean cost of each class in each pass. The highest is the hardest.",
        "accuracy": accuracy,
        "class_accuracy": "The share of each class's test images that is read correctly.",
    }


def overfitting(summary: dict[str, dict[str, Any]]) -> str:
    meaning = (
        "A network overfits when it learns its training images by heart, and fails on new ones."
    )
    if "accuracy" not in summary["validation"]:
        return f"{meaning} With no validation image that is new to it, that cannot be told."
    lead = summary["train"]["accuracy"] - summary["validation"]["accuracy"]
    if lead < OVERFITTING:
        return f"{meaning} This one reads the validation images about as well, so it hardly does."
    return (
        f"{meaning} This one reads them {100 * lead:.0f} points better than the validation images, "
        "so it does. More images, distortion or fewer epochs help."
    )
