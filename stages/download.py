"""Gather the files of `data.source`."""

from pathlib import Path

from digitlab.datasets.collect import collect, is_manifest
from digitlab.datasets.privacy import keep_out_of_git
from digitlab.errors import exit_on_error
from digitlab.files import staged
from digitlab.params import PARAMS, Params

with exit_on_error(), staged(Path("data")) as data:
    source = Path(Params.load(PARAMS).data.source)
    collect(source, data / "raw")
    if not is_manifest(source):
        keep_out_of_git(source)
