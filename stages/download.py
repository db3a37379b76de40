"""Gather the files of `data.source`."""

from pathlib import Path

from digitlab.settings.params import PARAMS, Params
from digitlab.settings.receipts import write_receipt
from digitlab.sources.collect import collect
from digitlab.sources.tracking import is_seen_by_queued_runs, refuse_if_exposed, warn_if_dvc_manages
from stages import stage

with stage() as between:
    source, root = Path(Params.load(PARAMS).data.source), Path.cwd()
    refuse_if_exposed(source, root)
    collect(source, between / "source.zip")
    write_receipt(PARAMS, "data", between)
    if not warn_if_dvc_manages(source, root) and not is_seen_by_queued_runs(source, root):
        print(f"Queued and --temp runs will not find {source}. Use `digitlab add` for those.")
