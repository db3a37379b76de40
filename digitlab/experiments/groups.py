"""Grouping experiments that differ only in their seed."""

from dataclasses import dataclass
from statistics import fmean
from typing import Any

from digitlab.experiments.runs import Run, flatten
from digitlab.settings.recipes import RECIPES
from digitlab.support.errors import DigitlabError
from digitlab.support.yaml import parse_yaml

RANKED_SPLITS = ("validation", "test")
MOST_COLUMNS = 5
VALUES = {name: flatten(sections) for name, (_, sections) in RECIPES.items()}


@dataclass(frozen=True)
class Group:
    settings: dict[str, Any]  # every parameter but the seed; the recipe, code and data
    runs: list[Run]  # one for each seed

    def accuracies(self, split: str) -> list[float]:
        return [run.scores[split]["accuracy"] for run in self.runs]

    @property
    def validation_set(self) -> str:
        return self.runs[0].validation_set

    @property
    def best(self) -> Run:
        return max(self.runs, key=lambda run: run.scores["validation"]["accuracy"])


def group_runs(runs: list[Run]) -> list[Group]:
    """Best first within each validation set. A seed that was run twice is no new evidence."""
    seeds: dict[frozenset[tuple[str, Any]], dict[Any, Run]] = {}
    for run in runs:
        settings = run.params | {"recipe": _nearest_recipe(run), "code": run.code, "data": run.data}
        settings |= {"corrections": run.corrections, "models": run.models}
        seed = settings.pop("train.seed")
        seeds.setdefault(frozenset(settings.items()), {}).setdefault(seed, run)
    groups = [Group(dict(sorted(key)), list(by_seed.values())) for key, by_seed in seeds.items()]
    return sorted(groups, key=lambda g: (g.validation_set, -fmean(g.accuracies("validation"))))


def matches(values: dict[str, Any], conditions: list[str]) -> bool:
    """Whether parameters meet conditions such as train.hidden=19,100."""
    for condition in conditions:
        key, _, texts = condition.partition("=")
        if key not in values or not texts:
            raise DigitlabError(
                f"--where takes a key of params.yaml and values, not {condition!r}."
            )
        if values[key] not in [parse_yaml(text, "--where") for text in texts.split(",")]:
            return False
    return True


def varying(groups: list[Group]) -> list[str]:
    """The settings that tell groups apart. A recipe's name stands for the values that it sets."""
    rows = [group.settings for group in groups]
    keys = sorted({key for row in rows for key in row} - {"recipe"})
    differing = [key for key in keys if len({row.get(key) for row in rows}) > 1]
    if len(differing) <= MOST_COLUMNS:
        return differing

    def is_needed(key: str) -> bool:
        if key not in VALUES["article"]:
            return key in differing
        return any(row.get(key) != VALUES[row["recipe"]][key] for row in rows)

    return ["recipe", *filter(is_needed, keys)]


def _nearest_recipe(run: Run) -> str:
    return max(VALUES, key=lambda name: len(VALUES[name].items() & run.params.items()))
