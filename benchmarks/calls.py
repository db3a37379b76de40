"""The time of each Python call, on sources of three sizes."""

from time import perf_counter

import digitlab
from benchmarks.common import scratch
from benchmarks.pipeline import three_sizes
from benchmarks.tables import write_table
from digitlab.predict import predict


def time_calls(source):
    times = {}

    def timed(name, function, *arguments):
        start = perf_counter()
        result = function(*arguments)
        times[f"`{name}`"] = f"{perf_counter() - start:.2f} s"
        return result

    parts = timed("load_source", digitlab.load_source, source)
    images, labels = parts["test"]
    classifier = timed("Classifier.fit", digitlab.Classifier().fit, *parts["train"])
    timed("Classifier.predict", classifier.predict, images)
    timed("Classifier.predict_proba", classifier.predict_proba, images)
    timed("Classifier.errors", classifier.errors, images, labels)
    timed("Classifier.report", classifier.report, images, labels)
    path = scratch() / "model.npz"
    timed("Classifier.save", classifier.save, path)
    timed("digitlab.predict.predict", predict, images, path)
    return times


def calls():
    sources = three_sizes()
    time_calls(sources["Sample"])  # This imports everything, and loads the compiled code.
    columns = [time_calls(source) for source in sources.values()]
    rows = [[name, *(column[name] for column in columns)] for name in columns[0]]
    write_table("calls", ["Call", *sources], rows)
