"""Choose the splits, then downsample and binarize their images."""

from pathlib import Path

from digitlab.datasets.dataset import Dataset
from digitlab.datasets.preprocess import preprocess
from digitlab.errors import exit_on_error
from digitlab.files import staged
from digitlab.params import PARAMS, Params
from digitlab.receipts import write_receipt
from digitlab.sheets import Card, draw_sheet, in_rows
from stages import BETWEEN

with exit_on_error(), staged(BETWEEN) as between, staged(Path("plots")) as plots:
    dataset = Dataset.load(BETWEEN / "decoded")
    splits = preprocess(dataset, Params.load(PARAMS).preprocess)
    splits.save(between / "splits")
    write_receipt(PARAMS, "preprocess", between)

    cards = [
        Card([dataset.images[splits.rows[image]], splits.inputs[image]], str(splits.indices[image]))
        for image in range(min(20, splits.counts[0]))
    ]
    title = "The first training images: each original, what the network sees, and its index"
    draw_sheet(plots / "inputs.png", title, in_rows(cards))
