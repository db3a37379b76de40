"""Hashes of the parameters that results were really made with.

`dvc exp save` and `dvc commit` write today's parameters into dvc.lock without running anything, so
that file cannot tell. Each stage that reads parameters leaves their hash beside its outputs, in a
file that ends in .receipt. metrics/scores.json lists those hashes as `receipts`.
"""

import hashlib
import json
from pathlib import Path

from digitlab.errors import DigitlabError
from digitlab.settings.params import PARAMS
from digitlab.storage.yaml import parse_yaml

SCORING_SECTIONS = ("data", "preprocess", "train")  # These decide the scores.


def parameter_hashes(params_yaml: str | bytes) -> dict[str, str]:
    """Return a short hash of each section that decides the scores."""
    params, hashes = parse_yaml(params_yaml, PARAMS), {}
    for section in SCORING_SECTIONS:
        text = json.dumps(params.get(section), sort_keys=True)
        hashes[section] = hashlib.sha256(text.encode()).hexdigest()[:7]
    return hashes


def write_parameter_hash(section: str, folder: Path) -> None:
    (folder / f"{section}.receipt").write_text(parameter_hashes(PARAMS.read_bytes())[section])


def checked_parameter_hashes(folder: Path) -> list[str]:
    """Return the hashes that earlier stages left, provided that they fit today's parameters."""
    hashes = parameter_hashes(PARAMS.read_bytes())
    for section, expected in hashes.items():
        if (folder / f"{section}.receipt").read_text() != expected:
            raise DigitlabError(
                f"earlier stages ran with other {section} parameters than {PARAMS} has, as happens "
                "after `dvc exp save` or `dvc commit`. Run `dvc repro --force`."
            )
    return list(hashes.values())
