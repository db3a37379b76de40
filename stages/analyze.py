"""Chart the training, and look at each image's error."""

from pathlib import Path

import numpy as np

from digitlab.analysis.charts import draw_charts
from digitlab.analysis.curves import tables
from digitlab.analysis.gallery import draw_gallery
from digitlab.analysis.report import write_report
from digitlab.analysis.results import Results
from digitlab.analysis.suspects import find_suspects
from digitlab.datasets.dataset import Dataset
from digitlab.datasets.splits import Splits
from digitlab.errors import exit_on_error
from digitlab.files import staged
from digitlab.history import History
from digitlab.params import PARAMS, Params
from digitlab.spreadsheet import write_csv
from stages import BETWEEN

with exit_on_error(), staged(Path("data")) as data, staged(Path("plots")) as plots:
    params = Params.load(PARAMS)
    dataset, history = Dataset.load(BETWEEN / "decoded"), History.load(BETWEEN / "history")
    results = Results(Splits.load(BETWEEN / "splits"), np.load(BETWEEN / "scores.npy"))

    for name, columns in tables(results, history).items():
        write_csv(plots / f"{name}.csv", columns)
    draw_charts(results, history, plots)
    count = params.analyze.errors_per_class
    draw_gallery(results, dataset.images, None if count == "all" else count, plots)
    suspects = find_suspects(results, history)
    write_csv(data / "suspects.csv", suspects.table(results))
    print(suspects.verdict())
    write_report(plots, results, suspects, dataset, params.model_dump())
