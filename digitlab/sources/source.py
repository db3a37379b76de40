"""What a data source says about itself."""

from typing import Annotated, Literal

from pydantic import AfterValidator, Field

from digitlab.settings.schema import Schema

ABOUT = "source.yaml"


def setting(*lines: str) -> str:
    """The end of a message that asks for a decision."""
    which = "This line" if len(lines) == 1 else "One of these lines"
    return "\n  ".join([f" {which}, in a {ABOUT} in a folder with the data, settles it:", *lines])


def _rising(levels: list[float]) -> list[float]:
    if levels != sorted(set(levels)):
        raise ValueError("levels must be [lowest, highest]")
    return levels


class About(Schema):
    """The optional `source.yaml` in a folder of data."""

    credit: str = Field(default="", description="a line of text")
    classes: list[Annotated[str, Field(min_length=1)] | int] = Field(
        default=[], description="a list of names, for the labels 0, 1, ..."
    )
    handwriting: bool | None = Field(default=None, description="true or false")
    parts: dict[Literal["train", "validation", "test"], str] = Field(
        default={}, description='a pattern for each part, such as {train: "a*", test: "b*"}'
    )
    label: str | None = Field(
        default=None,
        description="first, last, one-hot first, one-hot last, a column's name, or a pattern",
    )
    shape: list[Annotated[int, Field(ge=1)]] | None = Field(
        default=None, min_length=2, max_length=2, description="[height, width]"
    )
    levels: Annotated[list[float], AfterValidator(_rising)] | None = Field(
        default=None, min_length=2, max_length=2, description="[lowest, highest]"
    )
    ink: Literal["dark", "bright"] | None = Field(default=None, description="dark or bright")
    transposed: bool | None = Field(default=None, description="true or false")


class Manifest(About):
    """Data to download."""

    mirrors: list[Annotated[str, Field(pattern=r"^https?://")]] = Field(
        min_length=1, description="a list of http or https addresses"
    )
    files: dict[
        Annotated[str, Field(pattern=r"^\w[\w. -]*$")],
        Annotated[str, Field(pattern=r"^(?i)(sha256:[0-9a-f]{64}|md5:[0-9a-f]{32})$")],
    ] = Field(min_length=1, description="plain file names, each with a sha256:... or md5:... hash")
    timeout: float = Field(default=15, gt=0, description="the seconds to wait for a silent mirror")
