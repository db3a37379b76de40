"""Scoring MNIST's 10,000 test images, beside ONNX Runtime."""

from statistics import median
from time import perf_counter, sleep

from onnxruntime import InferenceSession

from benchmarks.common import dataset, spread
from benchmarks.tables import write_table
from digitlab.model.export import to_onnx
from digitlab.model.file import Model, shipped_model
from digitlab.model.scoring import choose_engine


def scoring():
    model, data = Model.load(shipped_model()), dataset("MNIST")
    images, session = data.images[-10_000:], InferenceSession(to_onnx(model).SerializeToString())

    def by_onnx(batch):
        return lambda: [
            session.run(None, {"images": images[n : n + batch]}) for n in range(0, 10_000, batch)
        ]

    works = {
        "digitlab, compiled": lambda: model.network.scores(images, choose_engine(compiled=True)),
        "digitlab, plain NumPy": lambda: model.network.scores(images),
        "ONNX Runtime, batches of 25": by_onnx(25),
        "ONNX Runtime, batches of 250": by_onnx(250),
    }
    seconds = {name: [] for name in works}
    for _ in range(4):
        for name, work in works.items():
            sleep(0.3)  # the last one's threads stop spinning
            start = perf_counter()
            work()
            seconds[name].append(perf_counter() - start)
    ours = median(seconds["digitlab, compiled"][1:])
    rows = [[name, spread(s[1:]), f"{median(s[1:]) / ours:.1f}"] for name, s in seconds.items()]
    write_table("scoring", ["Engine", "Time", "Ratio"], rows)
