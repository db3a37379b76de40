"""Score every image of every split."""

from pathlib import Path

import numpy as np

from digitlab.evaluation.headline import headline
from digitlab.evaluation.results import Results
from digitlab.model.file import MODEL, Model
from digitlab.model.scoring import choose_engine
from digitlab.process import keep_freed_memory
from digitlab.records.splits import Splits
from digitlab.records.stored import write_json
from digitlab.settings.hashes import checked_parameter_hashes
from digitlab.settings.params import PARAMS, Params
from digitlab.storage.drafts import staged
from digitlab.storage.spreadsheet import write_csv
from stages import BETWEEN, stage

keep_freed_memory()
with stage() as between, staged(Path("data")) as data, staged(Path("metrics")) as metrics:
    model = Model.load(MODEL)
    splits = Splits.load(BETWEEN / "splits").new_to(model.learnt)
    engine = choose_engine(compiled=Params.load(PARAMS).train.compiled)
    scores = np.vstack(
        [model.network.scores(inputs, engine) for inputs in (splits.inputs, splits.dropped_inputs)]
    )
    results = Results.of(splits, scores)

    np.save(between / "scores.npy", scores)
    write_csv(data / "predictions.csv", results.table())
    summary = results.summary()
    summary["train"]["receipts"] = checked_parameter_hashes(BETWEEN)
    write_json(metrics / "scores.json", summary)
    print(headline(summary))
    if results.learnt_nothing():
        print("It has learnt nothing. Try a lower train.learning_rate, or more train.epochs.")
