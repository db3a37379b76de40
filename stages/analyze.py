"""Chart the training, and look at each image's error."""

from pathlib import Path

import numpy as np

from digitlab.evaluation.results import Results
from digitlab.evaluation.suspects import find_suspects
from digitlab.model.file import MODEL, Model
from digitlab.project.privacy import warn_of_partly_ignored_folders
from digitlab.records.dataset import Dataset
from digitlab.records.history import History
from digitlab.records.splits import Splits
from digitlab.report.charts import draw_charts
from digitlab.report.document import write_report
from digitlab.report.gallery import draw_gallery
from digitlab.report.tables import tables
from digitlab.settings.params import PARAMS, Params
from digitlab.storage.drafts import staged
from digitlab.storage.spreadsheet import write_csv
from stages import BETWEEN, stage

with stage(), staged(Path("data")) as data, staged(Path("plots")) as plots:
    params = Params.load(PARAMS)
    dataset, history = Dataset.load(BETWEEN / "decoded"), History.load(BETWEEN / "history")
    model = Model.load(MODEL)
    network, splits = model.network, Splits.load(BETWEEN / "splits").new_to(model.learnt)
    results = Results.of(splits, np.load(BETWEEN / "scores.npy"))

    for name, columns in tables(results, history).items():
        write_csv(plots / f"{name}.csv", columns)
    draw_charts(results, history, plots)
    count = params.analyze.errors_per_class
    draw_gallery(results, dataset.as_given, None if count == "all" else count, plots)
    suspects = find_suspects(results, history)
    write_csv(data / "suspects.csv", suspects.table(results))
    if suspects.flagged.any():
        print(f"Labels that may be wrong: {suspects.flagged.sum():,}. The report shows them.")
    write_report(plots, results, suspects, network, dataset, history, params.model_dump())
    warn_of_partly_ignored_folders(Path.cwd())
