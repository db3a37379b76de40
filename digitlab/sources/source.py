"""What a data source says about itself."""

from typing import Annotated

from pydantic import Field

from digitlab.settings.schema import Schema

ABOUT = "source.yaml"


class About(Schema):
    """The optional `source.yaml` in a folder of data."""

    credit: str = Field(default="", description="a line of text")
    classes: list[Annotated[str, Field(min_length=1)] | int] = Field(
        default=[], description="a list of names, for the labels 0, 1, ..."
    )
    handwriting: bool | None = Field(default=None, description="true or false")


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
