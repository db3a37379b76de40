"""Choose the splits, then downsample and binarize their images."""

from digitlab.settings.params import PARAMS, Params
from digitlab.settings.receipts import write_receipt
from digitlab.splits.preprocess import preprocess
from digitlab.support.dataset import Dataset
from digitlab.support.errors import exit_on_error
from digitlab.support.files import staged
from stages import BETWEEN

with exit_on_error(), staged(BETWEEN) as between:
    splits = preprocess(Dataset.load(BETWEEN / "decoded"), Params.load(PARAMS).preprocess)
    splits.save(between / "splits")
    write_receipt(PARAMS, "preprocess", between)
