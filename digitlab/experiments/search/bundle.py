"""What workers get: the project's code, and its training and validation images."""

import hashlib
import io
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple
from zipfile import ZipFile, ZipInfo

from digitlab.experiments.search.space import Space
from digitlab.experiments.search.trial import SPLITS
from digitlab.experiments.search.worker import versions
from digitlab.model.file import Model
from digitlab.settings.params import Params
from digitlab.sources.decode import decode
from digitlab.splits.corrections import CORRECTIONS, read_sheet
from digitlab.splits.preprocess import preprocess
from digitlab.support.dataset import Dataset
from digitlab.support.errors import DigitlabError
from digitlab.support.library import library_files
from digitlab.support.splits import Splits


class Bundle(NamedTuple):
    archive: bytes  # a zip
    validation_images: int

    @property
    def fingerprint(self) -> str:
        """Of all that decides a trial's outcome, besides its parameters."""
        digest = hashlib.sha256(self.archive)
        digest.update(repr(versions()).encode())
        return digest.hexdigest()[:32]


def pack(root: Path, params: Params, space: Space) -> Bundle:
    """The stages' own functions make the splits afresh, so the workspace may be in any state."""
    with TemporaryDirectory() as name:
        folder = Path(name)
        dataset = decode(root / params.data.source)
        splits = preprocess(dataset, params.preprocess, read_sheet(root / CORRECTIONS))
        _without_tests(splits, dataset).save(folder / SPLITS)

        starts = [params.train.start_from, *getattr(space.get("train.start_from"), "choices", [])]
        models = (p for p in root.glob("models/**/*") if p.relative_to(root).as_posix() in starts)
        files = {f"digitlab/{n}": code for n, code in library_files().items() if n.endswith(".py")}
        for base, paths in (
            (root, filter(Path.is_file, models)),
            (folder, (folder / SPLITS).iterdir()),
        ):
            files |= {path.relative_to(base).as_posix(): path.read_bytes() for path in paths}
        with ZipFile(archive := io.BytesIO(), "w") as file:
            for path, content in sorted(files.items()):  # with no dates, so that the bytes repeat
                file.writestr(ZipInfo(path), content)
    if params.train.start_from != "none":
        splits = splits.new_to(Model.load(root / params.train.start_from).learnt)
    if not len(splits.counted("validation")):
        raise DigitlabError(
            f"{params.train.start_from} has already learnt every validation image, so nothing "
            "could rank the trials. Use other data, or set train.start_from to none."
        )
    return Bundle(archive.getvalue(), len(splits.counted("validation")))


def _without_tests(splits: Splits, dataset: Dataset) -> Splits:
    kept = slice(splits.span("test").start)
    columns = (
        "labels",
        "rows",
        "indices",
        "ids",
        "groups",
        "is_counted",
        "source_labels",
        "reviewed",
    )
    return replace(
        splits,
        **{name: getattr(splits, name)[kept] for name in columns},
        inputs=dataset.images[splits.rows[kept]],
        dropped_inputs=dataset.images[:0],
        dropped_labels=splits.dropped_labels[:0],
        dropped_ids=splits.dropped_ids[:0],
        counts=[*splits.counts[:2], 0],
        corrections=[],
        notes=[],
        files=[],
        writers=None,
        threshold=None,
    )
