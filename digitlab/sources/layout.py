"""A source's `source.yaml`, which says where its images and labels are and what they mean."""

import json
from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from digitlab.settings.schema import Schema

LAYOUT = "source.yaml"
MAX_SIDE = 256

Name = Annotated[str, Field(min_length=1)]
Flag = Annotated[bool | None, Field(description="true or false")]


class Layout(Schema):
    """A user gives any of these keys. A layout that names its `reader` is complete."""

    reader: Literal["pictures", "table", "pair"] | None = Field(
        default=None, description="pictures, table or pair"
    )
    parts: dict[Literal["train", "validation", "test"], str | list[str]] = Field(
        default={}, description='patterns for each part, such as {train: "a*", test: "b*"}'
    )
    part_column: str | None = Field(default=None, description="a column's name")
    pairs: dict[str, str] = Field(default={}, description="the label file of each image file")
    lists: dict[str, str] = Field(default={}, description="each table's column of file names")
    label: str | None = Field(
        default=None,
        description="first, last, one-hot first, one-hot last, a column's name, or a pattern",
    )
    writer: str | Literal[False] | None = Field(
        default=None, description="a column's name, or false"
    )
    classes: list[Name | int] | None = Field(
        default=None, description="a list of names, for the labels 0, 1, ..."
    )
    shape: list[Annotated[int, Field(ge=1, le=MAX_SIDE)]] | None = Field(
        default=None, min_length=2, max_length=3, description=f"[height, width], up to {MAX_SIDE}"
    )
    levels: list[float] | None = Field(
        default=None, min_length=2, max_length=2, description="[lowest, highest]"
    )
    ink: Literal["dark", "bright"] | None = Field(default=None, description="dark or bright")
    transposed: Flag = None
    handwriting: Flag = None
    color: Flag = None
    stretch: Flag = None
    credit: str = Field(default="", description="a line of text")

    @model_validator(mode="after")
    def refuse_contradictions(self) -> Self:
        if self.levels and self.levels[0] >= self.levels[1]:
            raise ValueError("levels must be [lowest, highest]")
        if self.handwriting and self.color:
            raise ValueError("handwriting is read in grey, so color needs handwriting: false")
        if self.reader and None in (self.label, self.handwriting, self.shape):
            raise ValueError("reader belongs only in the complete layout of a snapshot")
        return self

    @property
    def pattern(self) -> str | None:
        """The label, if it is a pattern for paths and not a column."""
        return self.label if self.label and "{label}" in self.label else None

    def changed(self, **values: Any) -> Self:
        return self.model_copy(update=values)

    def completed(self, **values: Any) -> Self:
        """Return a copy that has these values wherever this layout gives none."""
        return self.changed(**{k: v for k, v in values.items() if getattr(self, k) is None})


class Manifest(Layout):
    """Data to download."""

    mirrors: list[Annotated[str, Field(pattern=r"^https?://")]] = Field(
        min_length=1, description="a list of http or https addresses"
    )
    files: dict[
        Annotated[str, Field(pattern=r"^\w[\w. -]*$")],
        Annotated[str, Field(pattern=r"^(?i)(sha256:[0-9a-f]{64}|md5:[0-9a-f]{32})$")],
    ] = Field(min_length=1, description="plain file names, each with a sha256:... or md5:... hash")
    timeout: float = Field(default=15, gt=0, description="the seconds to wait for a silent mirror")


def yaml_lines(values: Mapping[str, Any]) -> list[str]:
    """Write each key on one line. Its value is JSON, which YAML reads too."""
    lines = (f"{key}: {json.dumps(value, ensure_ascii=False)}" for key, value in values.items())
    return ["".join(c if c.isprintable() else f"\\U{ord(c):08x}" for c in line) for line in lines]


def settled_by(line: str) -> str:
    """Return the end of a message that asks for a line."""
    return f" This line, in a {LAYOUT} in a folder with the data, settles it:\n  {line}"
