"""`digitlab.Classifier` beside scikit-learn's own network, and under cleanlab."""

import subprocess
import sys
from time import perf_counter

import numpy as np
from sklearn.datasets import load_digits
from sklearn.model_selection import StratifiedKFold, cross_val_score
from sklearn.neural_network import MLPClassifier

from benchmarks.common import PEERS, dataset, percent
from benchmarks.tables import write_table
from digitlab import Classifier, load_source


def classifier():
    data, rows = dataset("MNIST"), []
    x, y = data.images.reshape(len(data.images), -1) / np.float32(255), data.labels
    Classifier(min_steps=1).fit(x[:99], y[:99])  # This compiles, unless that was done before.
    models = {
        'Classifier(recipe="fast")': Classifier(),
        "MLPClassifier()": MLPClassifier(random_state=0),
        "MLPClassifier(early_stopping=True)": MLPClassifier(early_stopping=True, random_state=0),
    }
    for name, model in models.items():
        start = perf_counter()
        errors = np.sum(model.fit(x[:60_000], y[:60_000]).predict(x[60_000:]) != y[60_000:])
        rows.append([f"`{name}`", errors, f"{perf_counter() - start:.1f} s"])
    write_table("classifier", ["Model", "Errors", "Time"], rows)

    digits = load_digits(return_X_y=True)
    shuffles = (StratifiedKFold(5, shuffle=True, random_state=seed) for seed in range(3))
    means = [cross_val_score(Classifier(), *digits, cv=folds).mean() for folds in shuffles]
    write_table("load-digits", ["Data", "Accuracy"], [["`load_digits`", percent(means)]])


def cleaning():
    # cleanlab is plain Python, so it can be borrowed from the peers' environment.
    asking = "import site; print(site.getsitepackages()[0])"
    sys.path.append(subprocess.check_output([PEERS, "-c", asking], text=True).strip())
    from cleanlab.classification import CleanLearning

    parts = [(x.reshape(len(x), -1), y.astype(int)) for x, y in load_source().values()]
    (x, y), (x_test, y_test) = parts
    generator = np.random.default_rng(0)
    noisy = np.where(generator.random(len(y)) < 0.3, generator.integers(0, 10, len(y)), y)
    cleaned = CleanLearning(Classifier(), seed=0, find_label_issues_kwargs={"n_jobs": 1})
    rows = [
        [f"`{type(model).__name__}`", f"{model.fit(x, noisy).score(x_test, y_test):.2%}"]
        for model in (Classifier(), cleaned)
    ]
    write_table("cleaning", ["Model", "Test accuracy"], rows)
