"""Gather the files of `data.source`."""

from pathlib import Path

from digitlab.datasets.collect import collect
from digitlab.errors import exit_on_error
from digitlab.files import staged
from digitlab.params import PARAMS, Params

with exit_on_error(), staged(Path("data")) as data:
    collect(Path(Params.load(PARAMS).data.source), data / "raw")
