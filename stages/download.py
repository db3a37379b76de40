"""Gather the files of `data.source`, with their layout."""

import shutil
from pathlib import Path

from digitlab.settings.hashes import write_parameter_hash
from digitlab.settings.params import PARAMS, Params
from digitlab.sources.detection import find_reading, left_out
from digitlab.sources.files import SNAPSHOT
from digitlab.sources.snapshot import write_snapshot
from digitlab.sources.source import open_source
from digitlab.sources.tracking import is_seen_by_queued_runs, refuse_if_exposed, warn_if_dvc_manages
from stages import stage

with stage() as between:
    path, root = Path(Params.load(PARAMS).data.source), Path.cwd()
    refuse_if_exposed(path, root)
    with open_source(path, follow_links=False) as source:
        if source.given.reader and path.name.endswith(SNAPSHOT):
            shutil.copyfile(path, between / "source.zip")
        else:
            reading = find_reading(source)
            write_snapshot(reading, between / "source.zip")
            for note in left_out(source, reading):
                print(note)
    write_parameter_hash("data", between)
    if not warn_if_dvc_manages(path, root) and not is_seen_by_queued_runs(path, root):
        print(f"Queued and --temp runs will not find {path}. Use `digitlab add` for those.")
