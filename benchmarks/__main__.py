"""Run all benchmarks, or the named ones. Each writes its tables into the manual."""

import os
import sys

from benchmarks import (
    accuracy,
    adapting,
    calls,
    classifier,
    duplicates,
    labels,
    pipeline,
    readers,
    reading,
    scoring,
    searching,
    training,
    watching,
    whole_stage,
)

BENCHMARKS = [
    *(training.training, training.shapes, scoring.scoring),
    *(whole_stage.fast, whole_stage.good, whole_stage.best),
    *(accuracy.recipes, accuracy.ladder, accuracy.fashion, labels.labels, labels.clean_labels),
    *(reading.reading, reading.predicting),
    *(pipeline.overhead, pipeline.scale, pipeline.adding),
    calls.calls,
    adapting.adapting,
    *(classifier.classifier, classifier.cleaning),
    *(watching.watching, watching.pad),
    duplicates.duplicates,
    readers.readers,
    searching.searching,
]
by_name = {benchmark.__name__: benchmark for benchmark in BENCHMARKS}
unknown = set(sys.argv[1:]) - set(by_name)
if unknown:
    sys.exit(f"There is no benchmark {min(unknown)}. Choose from: {' '.join(by_name)}")
os.environ["DVC_NO_ANALYTICS"] = "1"
for name in sys.argv[1:] or by_name:
    by_name[name]()
