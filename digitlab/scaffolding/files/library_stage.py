"""Note which digitlab is installed, so that the other stages run again when it changes."""

import sys
from pathlib import Path

from digitlab.project.library import write_fingerprints
from digitlab.scaffolding.record import mismatch
from stages import stage

with stage() as between:
    write_fingerprints(between / "library")
    note = mismatch(Path.cwd())
    if note:
        print(note, file=sys.stderr)
