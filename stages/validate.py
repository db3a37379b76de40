"""Score every image of every split."""

from pathlib import Path

import numpy as np

from digitlab.evaluation.results import Results, headline
from digitlab.model.file import MODEL, Model
from digitlab.settings.params import PARAMS, Params
from digitlab.settings.receipts import checked_receipts
from digitlab.support.files import staged, write_json
from digitlab.support.process import keep_freed_memory
from digitlab.support.splits import Splits
from digitlab.support.spreadsheet import write_csv
from digitlab.training.engines import choose_engine
from stages import BETWEEN, stage

keep_freed_memory()
with stage() as between, staged(Path("data")) as data, staged(Path("metrics")) as metrics:
    model = Model.load(MODEL)
    network, splits = model.network, Splits.load(BETWEEN / "splits").new_to(model.learnt)
    engine = choose_engine(Params.load(PARAMS).train.compiled)
    scores = np.vstack([network.scores(x, engine) for x in (splits.inputs, splits.dropped_inputs)])
    results = Results.of(splits, scores)
    np.save(between / "scores.npy", scores)
    write_csv(data / "predictions.csv", results.table())
    summary = results.summary()
    summary["train"]["receipts"] = checked_receipts(PARAMS, BETWEEN)
    write_json(metrics / "scores.json", summary)
    print(headline(summary))
    if results.learnt_nothing():
        print("It has learnt nothing. Try a lower train.learning_rate, or more train.epochs.")
