"""The settings to search, from options such as `train.hidden=19,100` and `train.dropout=0..0.5`."""

from collections.abc import Sequence
from difflib import get_close_matches
from typing import Any

from optuna.distributions import (
    BaseDistribution,
    CategoricalDistribution,
    FloatDistribution,
    IntDistribution,
)

from digitlab.errors import DigitlabError
from digitlab.settings.params import Train
from digitlab.storage.yaml import parse_yaml

KEYS = ["preprocess.size", "preprocess.threshold", *(f"train.{key}" for key in Train.model_fields)]
FRACTIONS = {
    f"train.{key}" for key, field in Train.model_fields.items() if field.annotation is float
}
LOG_SCALE = 10  # A range whose ends differ by this factor is searched evenly in its logarithm.
DIGITS = 3  # A fraction keeps so many significant digits, so that it can be typed.

Space = dict[str, BaseDistribution]
Values = dict[str, Any]  # by keys such as train.hidden


def parse_space(options: list[str]) -> Space:
    space: Space = {}
    for option in options:
        key, _, text = (part.strip() for part in option.partition("="))
        if key not in KEYS:
            close = get_close_matches(key, KEYS, n=1, cutoff=0.7)
            raise DigitlabError(
                f"{key} cannot be searched. A key is preprocess.size, preprocess.threshold or one "
                "of train." + (f" Did you mean {close[0]}?" if close else "")
            )
        if key in space:
            raise DigitlabError(f"{key} is given twice. Put all its values into one list.")
        space[key] = _range(key, text) if ".." in text else _list(key, text)
    return space


def _list(key: str, text: str) -> BaseDistribution:
    values = [parse_yaml(part, f"a value of {key}") for part in text.split(",")]
    if not all(isinstance(value, int | float | str) for value in values):
        raise DigitlabError(
            f"give {key}=A,B for a list or {key}=LOW..HIGH for a range, not {text!r}."
        )
    return CategoricalDistribution(list(dict.fromkeys(values)))


def _range(key: str, text: str) -> BaseDistribution:
    low, high = (parse_yaml(part, f"an end of {key}") for part in text.split("..", 1))
    if not ({type(low), type(high)} <= {int, float} and -1e12 < low < high < 1e12):
        raise DigitlabError(f"a range of {key} is two numbers, the lower first, and not {text!r}.")
    log = low > 0 and high >= LOG_SCALE * low
    if key in FRACTIONS or float in (type(low), type(high)):
        return FloatDistribution(low, high, log)
    return IntDistribution(low, high, log)


def choices(within: BaseDistribution) -> Sequence[Any]:
    """Return all the values of a list or a range of integers. A range of fractions gives none."""
    if isinstance(within, CategoricalDistribution):
        return within.choices
    if isinstance(within, IntDistribution):
        return range(within.low, within.high + 1)
    return ()


def rounded(values: Values, space: Space) -> Values:
    def one(value: Any, within: BaseDistribution) -> Any:
        if not isinstance(within, FloatDistribution):
            return value
        short = float(f"{value:.{DIGITS}g}")
        return short if within.low < short < within.high else value

    return {key: one(values[key], within) for key, within in space.items()}
