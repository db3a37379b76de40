"""Reading a run's large outputs, which DVC keeps outside git."""

import io
import os
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from dvc.api import DVCFileSystem
from dvc.exceptions import DvcException
from dvc.repo import Repo
from numpy.typing import NDArray

from digitlab.datasets.dataset import spell
from digitlab.errors import DigitlabError
from digitlab.experiments.runs import Run
from digitlab.project import git

PREDICTIONS = "data/predictions.csv"


class NotCached(DigitlabError):
    """An output is neither in DVC's cache nor on its remote."""


def read_predictions(run: Run, split: str) -> pd.DataFrame:
    if run.commit is None:
        _require_fresh(run.root)
    table = pd.read_csv(_read(run, PREDICTIONS), dtype=str, na_filter=False)
    return table.loc[table["split"] == split, ["id", "label", "predicted"]]


def read_originals(run: Run) -> dict[str, NDArray[np.uint8]]:
    """The source's images by id."""
    ids, images = (np.load(_read(run, f"data/decoded/{name}.npy")) for name in ("ids", "images"))
    return dict(zip(spell(ids).tolist(), images, strict=True))


def _read(run: Run, path: str) -> io.BytesIO:
    if run.commit is None:
        return io.BytesIO((run.root / path).read_bytes())
    try:
        return io.BytesIO(DVCFileSystem(str(run.root), rev=run.commit).read_bytes(path))
    except (FileNotFoundError, DvcException):
        raise NotCached(f"{path} of {run.name} is not in DVC's cache or on its remote.") from None


def _require_fresh(root: Path) -> None:
    try:
        with Repo(str(root)) as repo:
            stale = repo.status([f"{root / 'dvc.yaml'}:validate"], with_deps=True)
    except DvcException as error:
        raise DigitlabError(f"DVC cannot tell the workspace's state: {error}") from None
    if stale:
        stages = ", ".join(name.rsplit(":", 1)[-1] for name in stale)
        raise DigitlabError(f"the workspace's results are stale ({stages}). Run `dvc repro` first.")


def rerun(run: Run) -> None:
    """Reproduce a commit in a temporary clone that writes to the project's DVC cache."""
    with Repo(str(run.root)) as repo:
        cache = repo.cache.local_cache_dir
    with TemporaryDirectory() as temporary:
        git(run.root, "clone", "--shared", "--no-checkout", repo.scm.root_dir, temporary)
        git(Path(temporary), "checkout", "--detach", str(run.commit))
        copy = Path(temporary, git(run.root, "rev-parse", "--show-prefix"))
        # The stages' `python` must be this one, even if its environment is not activated.
        path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
        for arguments in ["cache", "dir", "--local", cache], ["repro", "validate"]:
            command = [sys.executable, "-m", "dvc", *arguments]
            environment = os.environ | {"PATH": path}
            if subprocess.run(command, cwd=copy, env=environment, stdout=sys.stderr).returncode:
                raise DigitlabError(f"{run.name} could not be run again: see above.")
        hashes = (dict(each.hashes("outs")) for each in (run, Run(copy, run.name, None)))
        if len({outputs[PREDICTIONS] for outputs in hashes}) > 1:
            raise DigitlabError(
                f"running {run.name} again gave other predictions than it recorded, as another "
                "kind of CPU can. Use `dvc push` or `dvc exp push` on the machine that made it."
            )
