"""Choose the splits, correct their labels, then downsample and binarize their images."""

from digitlab.settings.params import PARAMS, Params
from digitlab.settings.receipts import write_receipt
from digitlab.splits.corrections import CORRECTIONS, read_sheet
from digitlab.splits.preprocess import preprocess
from digitlab.support.dataset import Dataset
from stages import BETWEEN, stage

with stage() as between:
    dataset, params = Dataset.load(BETWEEN / "decoded"), Params.load(PARAMS).preprocess
    splits = preprocess(dataset, params, read_sheet(CORRECTIONS))
    for note in splits.notes:
        print(note)
    splits.save(between / "splits")
    write_receipt(PARAMS, "preprocess", between)
