"""What the validation curves show, and the advice that follows from them."""

import numpy as np

from digitlab.records.history import History
from digitlab.settings.params import Train

CLEAR_RISE = 1.05  # The validation loss has turned up once it is so many times its lowest.
CLEAR_GAIN = 0.01  # A smaller gain in validation accuracy is not worth any advice.


def advice(history: History, params: Train) -> str:
    """Say what the validation curves show. Advice is given only where they point to it."""
    losses, accuracies = history.losses[:, 1], history.accuracies[:, 1]
    if not params.epochs:
        return "The model was not trained: these charts show one pass without updates."
    if np.isnan(losses).any():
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
