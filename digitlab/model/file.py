"""A trained network, with all that it takes to use it, and its file format."""

import json
import zipfile
import zlib
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from digitlab.errors import DigitlabError
from digitlab.model.scoring import Network
from digitlab.model.storing import Lacking, restored, stored
from digitlab.project.library import packed_files
from digitlab.project.root import NoProject, find_root
from digitlab.records.image_format import ImageFormat

MODEL = Path("data/model.npz")
FORMAT = 3  # Earlier formats lack the entries that have a default.


def default_model() -> Path:
    """Return the project's model, or outside a project the one that ships."""
    with suppress(NoProject):
        return find_root() / MODEL
    return shipped_model()


def shipped_model() -> Path:
    return packed_files() / "models/mnist.npz"


@dataclass(frozen=True)
class Model:
    network: Network
    classes: list[str]
    image_format: ImageFormat
    threshold: int | None
    test_accuracy: float | None  # None if no test image was new to it
    test_images: int
    temperature: float = 1  # see calibration.py
    # The short ids of all images that it was ever trained on.
    learnt: NDArray[np.bytes_] = field(default_factory=lambda: np.empty(0, "S6"))
    probe: list[float] | None = None  # what `Network.probe` gave in the code that trained it

    def save(self, path: Path) -> None:
        about, arrays = stored(self.network)
        about |= {
            "classes": self.classes,
            "form": self.image_format,
            "threshold": self.threshold,
            "test_accuracy": self.test_accuracy,
            "test_images": self.test_images,
            "temperature": self.temperature,
            "probe": self.probe,
        }
        entries: dict[str, Any] = {"format": FORMAT, "about": json.dumps(about), **arrays}
        with path.open("wb") as file:  # Given a path, NumPy would add .npz to any other name.
            np.savez(file, allow_pickle=False, **entries, learnt=self.learnt)

    @classmethod
    def load(cls, path: Path) -> Self:
        if not path.is_file():
            raise DigitlabError(
                f"there is no model at {path}. `dvc repro` trains one, and DVC takes the last one "
                f"away while that runs. Meanwhile, {shipped_model()} is ready to use."
            )
        try:
            with np.load(path) as arrays:
                version = int(arrays["format"])
                if version > FORMAT:
                    raise DigitlabError(
                        f"{path} has format {version}, and this digitlab reads up to format "
                        f"{FORMAT}. Upgrade digitlab."
                    )
                about = json.loads(str(arrays["about"]))
                if "learnt" in arrays:
                    about["learnt"] = arrays["learnt"]
                network = restored(about, arrays)
            model = cls(network, image_format=about.pop("form"), **about)
            if network.layers[-1].shape != (1, 1, len(model.classes)):
                raise ValueError("the network does not fit its classes")
        except ValueError, LookupError, TypeError, EOFError, zipfile.BadZipFile, zlib.error:
            raise DigitlabError(f"{path} is not a digitlab model, or is damaged.") from None
        except Lacking as lacking:
            raise DigitlabError(f"{path} {lacking}") from None
        if model.probe and not np.allclose(network.probe(), model.probe, rtol=0.01, atol=0.001):
            raise DigitlabError(
                f"{path} gives other scores here than where it was trained, so one of the two has "
                "an edit in digitlab/network. Use it with that code, or train it again."
            )
        return model
