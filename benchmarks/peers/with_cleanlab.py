"""cleanlab on cross-validated scores: those in FOLDER/scores.npy, or else scikit-learn's."""

import json
import sys
import warnings
from pathlib import Path
from time import perf_counter

import numpy as np
from cleanlab.filter import find_label_issues
from cleanlab.rank import get_label_quality_scores
from sklearn.model_selection import cross_val_predict
from sklearn.neural_network import MLPClassifier

warnings.simplefilter("ignore")
folder = Path(sys.argv[1])
inputs, labels = np.load(folder / "inputs.npy"), np.load(folder / "labels.npy")

start = perf_counter()
if (folder / "scores.npy").exists():
    scores = np.load(folder / "scores.npy")
else:
    network = MLPClassifier((256, 128), batch_size=128, max_iter=5, random_state=0)
    images = inputs.reshape(len(inputs), -1) / np.float32(255)
    scores = cross_val_predict(network, images, labels, cv=5, method="predict_proba")
flagged = find_label_issues(labels, scores, n_jobs=1)
order = np.argsort(get_label_quality_scores(labels, scores))
seconds = perf_counter() - start
print(json.dumps({"seconds": seconds, "order": order.tolist(), "flagged": flagged.tolist()}))
