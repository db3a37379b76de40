"""Reading a run's large outputs, which DVC keeps outside git."""

import io
import json
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from digitlab.errors import DigitlabError
from digitlab.experiments.runs import Run
from digitlab.project.git_and_dvc import dvc, empty_clone, git, share_dvc_settings
from digitlab.records.dataset import spell

PREDICTIONS = "data/predictions.csv"


class NotCached(DigitlabError):
    """An output is neither in DVC's cache nor on its remote."""


def read_predictions(run: Run) -> pd.DataFrame:
    """Return the rows of the images that count in the figures. Earlier releases marked none."""
    columns = {"split", "id", "label", "predicted", "counted"}
    file = _read(run, PREDICTIONS)
    table = pd.read_csv(file, usecols=lambda name: name in columns, dtype=str, na_filter=False)
    return table[table["counted"] == "true"] if "counted" in table else table


def read_originals(run: Run) -> dict[str, NDArray[np.uint8]]:
    """Return the source's images by id."""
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
    if run.reason_to_distrust:
        raise DigitlabError(
            f"in the workspace, {run.reason_to_distrust}. Run `dvc repro --force` first."
        )


def rerun(run: Run) -> None:
    """Reproduce a commit in a temporary clone that writes to the project's DVC cache."""
    print(f"Running {run.name} again.", file=sys.stderr)
    with TemporaryDirectory() as temporary:
        copy = empty_clone(run.root, temporary)
        git(copy, "checkout", "--detach", str(run.commit))
        share_dvc_settings(run.root, copy)
        _provide(Path(run.locked["data.source"]), run.root, copy)
        dvc(copy, "repro", "validate")

        recorded, repeated = dict(run.hashes("outs")), dict(Run(copy, "", None).hashes("outs"))
        if repeated[PREDICTIONS] != recorded[PREDICTIONS]:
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
