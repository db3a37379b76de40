"""What each reader of a data format returns, and what they have in common."""

import re
import string
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

TRAIN, TEST = "train", "test"
EMNIST_CLASSES = {
    "letters": " " + string.ascii_uppercase,  # these count from 1
    "byclass": string.digits + string.ascii_uppercase + string.ascii_lowercase,
    "b(ymerge|alanced)": string.digits + string.ascii_uppercase + "abdefghnqrt",
}


@dataclass(frozen=True)
class Part:
    """The training or the test images of a source, in the source's order."""

    name: str  # of the file or folder, for messages
    images: NDArray[np.uint8]  # (count, height, width)
    labels: NDArray[Any]  # whole numbers, or text
    class_names: Sequence[str] = ()  # for the labels 0, 1, ..., where the format fixes them
    files: list[str] = field(default_factory=list)  # pictures only, like `ids`
    ids: NDArray[np.uint64] | None = None

    def upright(self) -> Self:
        """EMNIST stores each image transposed, and is known only by its files' names."""
        name = Path(self.name).name.lower()
        if not name.startswith("emnist"):
            return self
        names = [list(names) for key, names in EMNIST_CLASSES.items() if re.search(key, name)]
        return replace(self, images=self.images.swapaxes(1, 2), class_names=(*names, ())[0])


def role(name: str) -> str | None:
    """Whether a file's or folder's name marks it as TRAIN or TEST."""
    words = re.findall(r"t10k|[a-z]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower())
    roles = {TRAIN for word in words if word.startswith("train")}
    roles |= {TEST for word in words if word.startswith(("test", "t10k"))}
    return roles.pop() if len(roles) == 1 else None
