"""What `params.yaml` may hold. Each field's description is what its error message offers."""

from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import Field, field_validator, model_validator

from digitlab.settings.schema import Schema

PARAMS = Path("params.yaml")
FOLDS = 5

Count = Annotated[int, Field(ge=1)]
CountOrAll = Annotated[Count | Literal["all"], Field(description="a count from 1 up, or all")]
Share = Annotated[float, Field(ge=0, lt=1, description="a number from 0 up to, but not, 1")]
Half = Annotated[float, Field(ge=0, le=0.5, description="a number from 0 to 0.5")]


class Section(Schema):
    @field_validator("*", mode="before")
    @classmethod
    def any_case(cls, value: object) -> object:
        return value.lower() if isinstance(value, str) and "/" not in value else value


class Data(Schema):
    source: str = Field(min_length=1, description="the path of a folder or a manifest")


class Preprocess(Section):
    size: int = Field(ge=1, le=256, description="a number of pixels from 1 to 256")
    threshold: Annotated[int, Field(ge=1, le=255)] | Literal["none"] = Field(
        description="a grey level from 1 to 255, or none"
    )
    train_per_class: CountOrAll
    validation_per_class: Count | Annotated[str, Field(pattern=r"^[1-9]\d?(\.\d+)?%$")] = Field(
        description="a count from 1 up, or a share from 1% to 99%"
    )
    test_per_class: CountOrAll
    fold: int = Field(default=0, ge=0, lt=FOLDS, description="a whole number from 0 to 4")

    @property
    def level(self) -> int | None:
        return None if self.threshold == "none" else self.threshold


class Train(Section):
    seed: int = Field(ge=0, lt=2**32, description="a whole number from 0 to 4294967295")
    compiled: bool = Field(default=True, description="true or false")
    start_from: str = Field(
        default="none",
        pattern=r"^(none|models(/[^./][^/]*)+)$",
        description="the path of a model under models/, or none",
    )
    convolutions: str = Field(
        default="none",
        pattern=r"^\w+(-\w+)*$",  # network/architecture.py knows the words
        description="layers such as 24c5s2-48c3-p2, or none",
    )
    batch_norm: bool = Field(default=False, description="true or false")
    hidden: Count | Annotated[str, Field(pattern=r"^([1-9]\d*(-[1-9]\d*)*|none)$")] = Field(
        description="units per layer, such as 100 or 256-128, or none"
    )
    activation: str = Field(description="a name in digitlab/network/activations.py")
    init: Literal["uniform", "scaled"] = Field(description="uniform or scaled")
    loss: Literal["squared_error", "cross_entropy"] = Field(
        description="squared_error or cross_entropy"
    )
    label_smoothing: Share
    dropout: Share

    epochs: int = Field(ge=0, le=100_000, description="a whole number from 0 to 100000")
    min_steps: int = Field(ge=0, le=100_000, description="a whole number from 0 to 100000")
    batch_size: int = Field(ge=1, description="a whole number from 1 up")
    shuffle: bool = Field(description="true or false")
    stop_below: Annotated[float, Field(gt=0)] | Literal["none"] = Field(
        description="a cost above 0, or none"
    )
    keep: Literal["last", "best"] = Field(default="last", description="last or best")
    patience: Count | Literal["none"] = Field(
        default="none", description="epochs from 1 up, or none"
    )

    gradient: Literal["article", "exact"] = Field(description="article or exact")
    optimizer: str = Field(description="a name in digitlab/network/optimizers.py")
    learning_rate: float = Field(gt=0, le=1e9, description="a number above 0, up to 1e9")
    momentum: Share
    weight_decay: float = Field(ge=0, le=100, description="a number from 0 to 100")
    schedule: Literal["constant", "linear"] = Field(description="constant or linear")
    warmup: Share

    rotate: float = Field(ge=0, le=180, description="degrees from 0 to 180")
    stretch: Half
    shift: Half
    elastic: Half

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
        description="a count from 0 up, or all"
    )


class Params(Schema):
    data: Data
    preprocess: Preprocess
    train: Train
    analyze: Analyze
