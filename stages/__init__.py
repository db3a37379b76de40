"""The pipeline's stages. Each reads its parameters, calls the library and writes its outputs."""

import atexit
import gc
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from digitlab.errors import exit_on_error
from digitlab.process import tune_threads
from digitlab.project.privacy import refuse_stray_data
from digitlab.storage.drafts import staged

tune_threads()
# A stage makes little garbage, and searching the libraries' many objects for it is slow.
gc.set_threshold(200_000)
atexit.register(gc.freeze)

# This folder holds what one stage hands to the next. DVC clears it at will.
BETWEEN = Path(".pipeline")


@contextmanager
def stage() -> Iterator[Path]:
    """Wrap a stage's work, and lend it a folder for the outputs that belong in `BETWEEN`."""
    with exit_on_error(), staged(BETWEEN) as between:
        # Applying an old experiment brings back the project's old .gitignore, but not this one.
        (BETWEEN / ".gitignore").write_text("*\n")
        refuse_stray_data(Path.cwd())
        yield between
