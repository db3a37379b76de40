"""scikit-learn. It has no label smoothing, schedule or squared error, and goes without them."""

import warnings
from typing import Any

from sklearn.neural_network import MLPClassifier

from benchmarks.peers import work
from benchmarks.peers.work import params

images = work.floats(work.inputs)


def train(seed: int) -> Any:
    return MLPClassifier(
        work.sizes[1:-1],
        activation=params.activation.replace("sigmoid", "logistic"),
        solver=params.optimizer.replace("adamw", "adam"),
        batch_size=params.batch_size,
        learning_rate_init=params.learning_rate,
        max_iter=params.epochs,
        n_iter_no_change=params.epochs,
        shuffle=params.shuffle,
        momentum=0,
        alpha=0,
        random_state=seed,
    ).fit(images, work.labels)


warnings.simplefilter("ignore")  # it warns whenever the epochs run out
work.measure(train, lambda model: model.predict(work.floats(work.test_inputs)))
