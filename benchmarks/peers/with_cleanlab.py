"""cleanlab on cross-validated scores, from FOLDER/scores.npy."""

import json
import sys
import warnings
from pathlib import Path
from time import perf_counter

import numpy as np
from cleanlab.filter import find_label_issues
from cleanlab.rank import get_label_quality_scores

warnings.simplefilter("ignore")
folder = Path(sys.argv[1])
scores, labels = np.load(folder / "scores.npy"), np.load(folder / "labels.npy")

start = perf_counter()
flagged = find_label_issues(labels, scores, n_jobs=1)
order = np.argsort(get_label_quality_scores(labels, scores))
seconds = perf_counter() - start
print(json.dumps({"seconds": seconds, "order": order.tolist(), "flagged": flagged.tolist()}))
