"""What workers get: the project's code, and its training and validation images."""

import hashlib
import io
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple
from zipfile import ZipFile, ZipInfo

from digitlab.errors import DigitlabError
from digitlab.experiments.search.space import Space
from digitlab.experiments.search.trial import SPLITS_FOLDER
from digitlab.experiments.search.worker import versions
from digitlab.model.file import Model
from digitlab.preprocessing.corrections import CORRECTIONS, read_corrections
from digitlab.preprocessing.preprocess import preprocess
from digitlab.project.library import library_files
from digitlab.records.dataset import Dataset
from digitlab.records.splits import Splits
from digitlab.settings.params import Params
from digitlab.sources.decode import decode


class Bundle(NamedTuple):
    archive: bytes  # a zip
    validation_images: int

    @property
    def fingerprint(self) -> str:
        """This is a hash of all that decides a trial's outcome, besides its parameters."""
        digest = hashlib.sha256(self.archive)
        digest.update(repr(versions()).encode())
        return digest.hexdigest()[:32]


def pack(root: Path, params: Params, space: Space) -> Bundle:
    """The stages' own functions make the splits afresh, so the workspace may be in any state."""
    dataset = decode(root / params.data.source)
    splits = preprocess(dataset, params.preprocess, read_corrections(root / CORRECTIONS))
    files = {f"digitlab/{n}": code for n, code in library_files().items() if n.endswith(".py")}
    with TemporaryDirectory() as name:
        _without_tests(splits, dataset).save(Path(name) / SPLITS_FOLDER)
        for path in (Path(name) / SPLITS_FOLDER).iterdir():
            files[f"{SPLITS_FOLDER}/{path.name}"] = path.read_bytes()

    starts = [params.train.start_from, *getattr(space.get("train.start_from"), "choices", [])]
    for path in root.glob("models/**/*"):
        name = path.relative_to(root).as_posix()
        if name in starts and path.is_file():
            files[name] = path.read_bytes()

    archive = io.BytesIO()
    with ZipFile(archive, "w") as file:
        for name, content in sorted(files.items()):
            file.writestr(ZipInfo(name), content)  # This has no date, so the bytes repeat.

    if params.train.start_from != "none":
        splits = splits.new_to(Model.load(root / params.train.start_from).learnt)
    if not len(splits.counted("validation")):
        raise DigitlabError(
            f"{params.train.start_from} has already learnt every validation image, so nothing "
            "could rank the trials. Use other data, or set train.start_from to none."
        )
    return Bundle(archive.getvalue(), len(splits.counted("validation")))


def _without_tests(splits: Splits, dataset: Dataset) -> Splits:
    """Return the training and validation images, not yet downsampled, and without any names."""
    kept = slice(splits.span("test").start)
    columns = ["labels", "source_labels", "reviewed", "is_counted"]
    columns += ["rows", "indices", "ids", "groups"]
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
