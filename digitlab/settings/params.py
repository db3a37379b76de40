"""The definition of each key of params.yaml.

A key's default is the article's value, and its description is what an error message says that it
must be. The recipes, `digitlab search` and `digitlab.Classifier` all take their keys from here.
"""

import math
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import ConfigDict, Field, field_validator, model_validator

from digitlab.settings.schema import Schema

PARAMS = Path("params.yaml")
FOLDS = 5

Count = Annotated[int, Field(ge=1)]
CountOrAll = Annotated[Count | Literal["all"], Field(description="a count from 1 up, or all")]
Fraction = Annotated[float, Field(ge=0, lt=1, description="a number from 0 up to, but not, 1")]
UpToHalf = Annotated[float, Field(ge=0, le=0.5, description="a number from 0 to 0.5")]
Switch = Annotated[bool, Field(description="true or false")]


class Section(Schema):
    model_config = ConfigDict(validate_default=True)

    @field_validator("*", mode="before")
    @classmethod
    def any_case(cls, value: object) -> object:
        """Words such as ReLU may have capitals. Paths keep theirs."""
        return value.lower() if isinstance(value, str) and "/" not in value else value

    @classmethod
    def defaults(cls) -> dict[str, Any]:
        return {key: field.default for key, field in cls.model_fields.items()}


class Data(Schema):
    source: str = Field(min_length=1, description="the path of a folder or a manifest")


class Preprocess(Section):
    size: int = Field(default=7, ge=1, le=256, description="a number of pixels from 1 to 256")
    threshold: Annotated[int, Field(ge=1, le=255)] | Literal["none"] = Field(
        default=32, description="a grey level from 1 to 255, or none"
    )
    train_per_class: CountOrAll = 100
    validation_per_class: Count | Annotated[str, Field(pattern=r"^[1-9]\d?(\.\d+)?%$")] = Field(
        default=100, description="a count from 1 up, or a percentage from 1% to 99%"
    )
    test_per_class: CountOrAll = 100
    fold: int = Field(default=0, ge=0, lt=FOLDS, description="a whole number from 0 to 4")

    @property
    def level(self) -> int | None:
        """This is the threshold as a number, or None if grey levels are kept."""
        return None if self.threshold == "none" else self.threshold


class Train(Section):
    seed: int = Field(default=0, ge=0, lt=2**32, description="a whole number from 0 to 4294967295")
    compiled: Switch = True
    start_from: str = Field(
        default="none",
        pattern=r"^(none|models(/[^./][^/]*)+)$",
        description="the path of a model under models/, or none",
    )
    convolutions: str = Field(
        default="none",
        pattern=r"^\w+(-\w+)*$",  # network/architecture.py knows the words.
        description="layers such as 24c5s2-48c3-p2, or none",
    )
    batch_norm: Switch = False
    hidden: Count | Annotated[str, Field(pattern=r"^([1-9]\d*(-[1-9]\d*)*|none)$")] = Field(
        default="19-19", description="units per layer, such as 100 or 256-128, or none"
    )
    activation: str = Field(default="sigmoid", description="a name in network/activations.py")
    init: Literal["uniform", "scaled"] = Field(default="uniform", description="uniform or scaled")
    loss: Literal["squared_error", "cross_entropy"] = Field(
        default="squared_error", description="squared_error or cross_entropy"
    )
    label_smoothing: Fraction = 0
    dropout: Fraction = 0

    epochs: int = Field(default=30, ge=0, le=100_000, description="a whole number from 0 to 100000")
    min_steps: int = Field(default=0, ge=0, le=100_000, description="a count from 0 to 100000")
    batch_size: int = Field(default=1, ge=1, description="a whole number from 1 up")
    shuffle: Switch = False
    stop_below: Annotated[float, Field(gt=0)] | Literal["none"] = Field(
        default="none", description="a cost above 0, or none"
    )
    keep: Literal["last", "best"] = Field(default="last", description="last or best")
    patience: Count | Literal["none"] = Field(
        default="none", description="epochs from 1 up, or none"
    )

    gradient: Literal["article", "exact"] = Field(default="article", description="article or exact")
    optimizer: str = Field(default="sgd", description="a name in network/optimizers.py")
    learning_rate: float = Field(default=0.1, gt=0, le=1e9, description="above 0, up to 1e9")
    momentum: Fraction = 0
    weight_decay: float = Field(default=0, ge=0, le=100, description="a number from 0 to 100")
    schedule: Literal["constant", "linear"] = Field(
        default="constant", description="constant or linear"
    )
    warmup: Fraction = 0

    rotate: float = Field(default=0, ge=0, le=180, description="degrees from 0 to 180")
    stretch: UpToHalf = 0
    shift: UpToHalf = 0
    elastic: UpToHalf = 0

    @model_validator(mode="after")
    def refuse_what_would_be_ignored(self) -> Self:
        conflicts = {
            "train.epochs: 0 scores a model as it is, so it needs train.start_from": (
                self.epochs == 0 and self.start_from == "none"
            ),
            "train.momentum needs train.optimizer: sgd, as the others have their own": (
                self.momentum and self.optimizer in ("adamw", "muon")
            ),
            "train.weight_decay needs train.optimizer: adamw or muon": (
                self.weight_decay and self.optimizer == "sgd"
            ),
            "train.stop_below looks at single images, so it needs train.batch_size: 1": (
                self.stop_below != "none" and self.batch_size != 1
            ),
            "train.stop_below acts after the middle epoch, so it needs train.epochs: 3 or more": (
                self.stop_below != "none" and self.epochs < 3
            ),
            "train.batch_norm acts on convolutions, and train.convolutions is none": (
                self.batch_norm and self.convolutions == "none"
            ),
            "train.dropout and train.activation act on hidden units, and train.hidden is none": (
                self.hidden == self.convolutions == "none"
                and (self.dropout or self.activation != "sigmoid")
            ),
        }
        for message, found in conflicts.items():
            if found:
                raise ValueError(message)
        return self


class Analyze(Section):
    errors_per_class: Annotated[int, Field(ge=0)] | Literal["all"] = Field(
        default=10, description="a count from 0 up, or all"
    )


class Params(Schema):
    data: Data
    preprocess: Preprocess
    train: Train
    analyze: Analyze


def real_batch_size_and_epochs(
    images: int, batch_size: int, epochs: int, min_steps: int
) -> tuple[int, int]:
    """A batch holds at most all the training images, and `min_steps` may add epochs."""
    batch_size = min(batch_size, images)
    if epochs == 0:
        return batch_size, 0
    steps_per_epoch = math.ceil(images / batch_size)
    return batch_size, max(epochs, math.ceil(min_steps / steps_per_epoch))
