"""Proof of the parameters that results were really made with.

`dvc exp save` and `dvc commit` write today's parameters into dvc.lock without running anything, so
that file cannot tell. Each stage that reads parameters leaves a receipt beside its outputs instead.
"""

import hashlib
import json
from pathlib import Path
from typing import Any

from digitlab.support.errors import DigitlabError
from digitlab.support.yaml import parse_yaml

SECTIONS = ("data", "preprocess", "train")  # those that decide the scores


def receipts(params: dict[str, Any]) -> list[str]:
    """A short hash of each of these sections."""
    texts = (json.dumps(params.get(section), sort_keys=True) for section in SECTIONS)
    return [hashlib.sha256(text.encode()).hexdigest()[:7] for text in texts]


def _current(params: Path) -> dict[str, str]:
    return dict(zip(SECTIONS, receipts(parse_yaml(params.read_bytes(), params)), strict=True))


def write_receipt(params: Path, section: str, folder: Path) -> None:
    (folder / f"{section}.receipt").write_text(_current(params)[section])


def checked_receipts(params: Path, folder: Path) -> list[str]:
    """The receipts in a folder, provided that they are those of today's parameters."""
    current = _current(params)
    for section, receipt in current.items():
        if (folder / f"{section}.receipt").read_text() != receipt:
            raise DigitlabError(
                f"earlier stages ran with other {section} parameters than {params} has, as happens "
                "after `dvc exp save` or `dvc commit`. Run `dvc repro --force`."
            )
    return list(current.values())
