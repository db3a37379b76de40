"""The report's charts in plain words, and the advice that follows from them."""

import numpy as np

from digitlab.settings.params import Train
from digitlab.support.history import CURVE_SAMPLES, History

CLEAR_RISE = 1.05  # The validation loss has turned up once it is so many times its lowest.
CLEAR_GAIN = 0.01  # in validation accuracy


def captions(history: History, counts: list[int], params: Train) -> dict[str, str]:
    """Return the caption of each chart that fits this run, by the name of its file."""
    loss = "The loss is what training makes smaller. Validation images are never trained on."
    accuracy = "The proportion of images that are read correctly, as training goes on."
    if is_sampled(counts):
        accuracy += (
            " It is taken on samples of at most {:,} training and {:,} validation images, so it "
            "ends a little off the figures above."
        ).format(*CURVE_SAMPLES)
    if not params.epochs:
        loss += " The model was not trained: these charts show one pass without updates."
    texts = {
        "loss": loss,
        "accuracy": accuracy,
        "class_accuracy": "The proportion of each class's test images that is read correctly.",
        "cost": "Each dot is one update's cost. The line, their running mean, falls as it learns.",
    }
    if params.shuffle:
        return texts
    return texts | {
        "last_images": "The last images of training. A tall peak is one that it still finds hard.",
        "class_cost": "The mean cost of each class in each pass. The highest is the hardest.",
    }


def is_sampled(counts: list[int]) -> bool:
    return any(count > most for count, most in zip(counts, CURVE_SAMPLES, strict=False))


def advice(history: History, params: Train) -> str:
    """Say what the validation curves show. Advice is given only where they point to it."""
    losses, accuracies = history.losses[:, 1], history.accuracies[:, 1]
    if np.isnan(losses).any() or not params.epochs:
        return ""
    best = int(losses.argmin())
    if losses[-1] > CLEAR_RISE * losses[best]:
        text = (
            f"The validation loss is lowest after {history.images_seen[best]:,} images, and then "
            "turns up. From there on the network overfits: it learns its training images by heart."
        )
        if params.keep == "best":
            return f"{text} The model has the weights from that lowest point."
        if accuracies[best] > accuracies[-1] + CLEAR_GAIN:
            return f"{text} `train.keep: best` would keep the weights from that point."
        return text

    earlier = len(losses) * 2 // 3
    is_falling = losses[earlier] > CLEAR_RISE * losses[-1]
    # A falling learning rate lowers the loss at the end of any run, so that shows nothing.
    if params.schedule == "constant" and is_falling and accuracies[-1] > accuracies[earlier]:
        return "The validation loss is still falling, so more `train.epochs` should help."
    return "The validation loss does not turn up within this run."
