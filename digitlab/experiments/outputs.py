"""Reading a run's large outputs, which DVC keeps outside git."""

import io
import json
import shutil
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from digitlab.experiments.runs import Run
from digitlab.support.dataset import spell
from digitlab.support.errors import DigitlabError
from digitlab.support.project import dvc, git

PREDICTIONS = "data/predictions.csv"


class NotCached(DigitlabError):
    """An output is neither in DVC's cache nor on its remote."""


def read_predictions(run: Run) -> pd.DataFrame:
    """The images that count in the figures. Earlier releases did not mark those."""
    columns = {"split", "id", "label", "predicted", "counted"}
    file = _read(run, PREDICTIONS)
    table = pd.read_csv(file, usecols=lambda name: name in columns, dtype=str, na_filter=False)
    return table[table["counted"] == "true"] if "counted" in table else table


def read_originals(run: Run) -> dict[str, NDArray[np.uint8]]:
    """The source's images by id."""
    folder = run.output("decode")["path"]
    ids, images = (np.load(_read(run, f"{folder}/{name}.npy")) for name in ("ids", "images"))
    return dict(zip(spell(ids).tolist(), images, strict=True))


def _read(run: Run, path: str) -> io.BytesIO:
    if run.commit is None:
        return io.BytesIO((run.root / path).read_bytes())
    from dvc.api import read  # slow to import
    from dvc.exceptions import DvcException

    try:
        # At a revision, DVC counts paths from the top of the git repository.
        from_top = git(run.root, "rev-parse", "--show-prefix") + path
        return io.BytesIO(read(from_top, str(run.root), run.commit, mode="rb"))
    except FileNotFoundError, DvcException:
        raise NotCached(f"{path} of {run.name} is not in DVC's cache or on its remote.") from None


def require_fresh(run: Run) -> None:
    stale = json.loads(dvc(run.root, "status", "--json", "--with-deps", "validate"))
    stale.pop("library", None)  # This stage of a project runs every time.
    if stale:
        stages = ", ".join(sorted(stale))
        raise DigitlabError(f"the workspace's results are stale ({stages}). Run `dvc repro` first.")
    if run.flaw:
        raise DigitlabError(f"in the workspace, {run.flaw}. Run `dvc repro --force` first.")


def rerun(run: Run) -> None:
    """Reproduce a commit in a temporary clone that writes to the project's DVC cache."""
    print(f"Running {run.name} again.", file=sys.stderr)
    with TemporaryDirectory() as temporary:
        top = git(run.root, "rev-parse", "--show-toplevel")
        git(run.root, "clone", "--shared", "--no-checkout", top, temporary)
        git(Path(temporary), "checkout", "--detach", str(run.commit))
        copy = Path(temporary, git(run.root, "rev-parse", "--show-prefix"))
        if (settings := run.root / ".dvc/config.local").exists():  # it may name the remote
            shutil.copyfile(settings, copy / ".dvc/config.local")
        dvc(copy, "cache", "dir", "--local", str(run.root / dvc(run.root, "cache", "dir")))
        _provide(Path(run.locked["data.source"]), run.root, copy)
        dvc(copy, "repro", "validate")

        hashes = (dict(each.hashes("outs")) for each in (run, Run(copy, run.name, None)))
        if len({outputs[PREDICTIONS] for outputs in hashes}) > 1:
            raise DigitlabError(
                f"running {run.name} again gave other predictions than it recorded, as changed "
                "data or another kind of CPU can. Use `dvc push` or `dvc exp push` on the machine "
                "that made it."
            )


def _provide(source: Path, root: Path, copy: Path) -> None:
    """Bring a source into the clone: from DVC's cache or remote, or else as it is now."""
    if (copy / f"{source}.dvc").exists():
        for command in "checkout", "pull":
            if not (copy / source).exists():
                dvc(copy, command, f"{source}.dvc", check=False)
    if not (copy / source).exists() and (root / source).exists():
        (copy / source).parent.mkdir(parents=True, exist_ok=True)
        (copy / source).symlink_to(root / source)
