"""A trained network, with all that it takes to use it, and its file format."""

import json
import zipfile
import zlib
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np

from digitlab.engine.layout import ACTIVATIONS
from digitlab.errors import DigitlabError
from digitlab.network import Network
from digitlab.pictures.form import Form

MODEL = Path("data/model.npz")
FORMAT = 1


@dataclass(frozen=True)
class Model:
    network: Network
    classes: list[str]
    form: Form
    size: int
    threshold: int | None
    test_accuracy: float
    test_images: int

    def save(self, path: Path) -> None:
        about = vars(self) | vars(self.network)
        layers = {f"weights_{n}": matrix for n, matrix in enumerate(about.pop("weights"))}
        del about["network"]
        np.savez(path, allow_pickle=False, format=FORMAT, about=json.dumps(about), **layers)

    @classmethod
    def load(cls, path: Path) -> Self:
        if not path.is_file():
            raise DigitlabError(f"there is no model at {path}. `dvc repro` trains one.")
        try:
            with np.load(path) as arrays:
                if (version := int(arrays["format"])) != FORMAT:
                    raise DigitlabError(
                        f"{path} has format {version}, and this digitlab reads format {FORMAT}. "
                        "Upgrade digitlab."
                    )
                about = json.loads(str(arrays["about"]))
                weights = [arrays[f"weights_{n}"] for n in range(len(arrays.files) - 2)]
            model = cls(Network(weights, about.pop("activation"), about.pop("softmax")), **about)
            model._check()
        except (ValueError, KeyError, TypeError, EOFError, zipfile.BadZipFile, zlib.error):
            raise DigitlabError(f"{path} is not a digitlab model, or is damaged.") from None
        return model

    def _check(self) -> None:
        inputs = self.size**2
        for matrix in self.network.weights:
            rows, units = matrix.shape
            if rows != inputs + 1 or not np.isfinite(matrix).all():
                raise ValueError("a layer does not fit the one below")
            inputs = units
        if inputs != len(self.classes) or self.network.activation not in ACTIVATIONS:
            raise ValueError("the network does not fit its description")
