"""Asking the user which of several readings is meant."""

from typing import Any

import numpy as np

from digitlab.errors import DigitlabError, listed
from digitlab.records.splits import SPLITS
from digitlab.sources.classes import number_classes
from digitlab.sources.layout import LAYOUT, yaml_lines
from digitlab.sources.readers import Reading

DECIDING_KEYS = ("label", "parts", "handwriting")


class Question(DigitlabError):
    """Each answer is a description, and the keys of source.yaml that choose it."""

    def __init__(self, readings: list[Reading]) -> None:
        self.answers: list[tuple[str, dict[str, Any]]] = []
        faults = []
        for reading in readings:
            try:
                self.answers.append((_description(reading), _deciding_keys(reading, readings)))
            except DigitlabError as error:
                faults.append(f"With the label {reading.layout.label!r}, {error}")

        self.choices = ""
        for number, (description, keys) in enumerate(self.answers, start=1):
            self.choices += "\n    ".join([f"\n{number}. {description}", *yaml_lines(keys)])
        self.choices += "".join(f"\n{fault}" for fault in dict.fromkeys(faults))
        super().__init__(
            f"it is not clear how to read this source. To settle it, put the lines of one reading "
            f"into a {LAYOUT} in a folder with the data, or run `digitlab add` in a terminal."
            f"{self.choices}"
        )


def _description(reading: Reading) -> str:
    labels, classes = number_classes(reading)
    counts = [f"{name!r} ({n:,})" for name, n in zip(classes, np.bincount(labels), strict=True)]
    sizes = np.bincount(reading.parts[reading.is_used])
    parts = [f"{size:,} {part}" for part, size in zip(SPLITS, sizes, strict=False) if size]
    if not reading.is_used.all():
        parts.append(f"{np.sum(~reading.is_used):,} left out")
    if np.any(reading.writers != ""):
        parts.append(f"by the writers {listed(sorted(set(reading.writers[reading.is_used])), 3)}")
    kind = {None: "Images", True: "Handwriting, in grey", False: "Whole pictures"}
    return (
        f"{len(classes)} classes: {listed(counts, 6)}. "
        f"{kind[reading.layout.handwriting]}: {', '.join(parts)}."
    )


def _deciding_keys(reading: Reading, readings: list[Reading]) -> dict[str, Any]:
    """Return a reading's value for each key in which the readings differ."""
    layout = reading.layout
    if len(readings) == 1:
        return {"label": layout.label}
    keys = {}
    for key in DECIDING_KEYS:
        if any(getattr(other.layout, key) != getattr(layout, key) for other in readings):
            keys[key] = getattr(layout, key)
    if keys.get("parts") == {}:
        keys["parts"] = {"train": "*"}
    return keys
