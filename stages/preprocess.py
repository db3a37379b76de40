"""Choose the splits, correct their labels, then downsample and binarize their images."""

from digitlab.preprocessing.corrections import CORRECTIONS, read_corrections
from digitlab.preprocessing.preprocess import preprocess
from digitlab.records.dataset import Dataset
from digitlab.settings.hashes import write_parameter_hash
from digitlab.settings.params import PARAMS, Params
from stages import BETWEEN, stage

with stage() as between:
    dataset, params = Dataset.load(BETWEEN / "decoded"), Params.load(PARAMS).preprocess
    splits = preprocess(dataset, params, read_corrections(CORRECTIONS))
    for note in splits.notes:
        print(note)
    splits.save(between / "splits")
    write_parameter_hash("preprocess", between)
