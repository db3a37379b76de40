"""Score every image of every split."""

from pathlib import Path

import numpy as np

from digitlab.analysis.results import Results, headline
from digitlab.datasets.splits import Splits
from digitlab.errors import exit_on_error
from digitlab.files import staged, write_json
from digitlab.model import MODEL, Model
from digitlab.receipts import checked_receipts
from digitlab.spreadsheet import write_csv
from stages import BETWEEN

with (
    exit_on_error(),
    staged(BETWEEN) as between,
    staged(Path("data")) as data,
    staged(Path("metrics")) as metrics,
):
    splits = Splits.load(BETWEEN / "splits")
    results = Results(splits, Model.load(MODEL).network.scores(splits.inputs))
    np.save(between / "scores.npy", results.scores)
    write_csv(data / "predictions.csv", results.table())
    summary = results.summary()
    summary["train"]["receipts"] = checked_receipts(Path("params.yaml"), BETWEEN)
    write_json(metrics / "scores.json", summary)
    write_json(metrics / "costs.json", results.costs())
    print(headline(summary))
