"""Grouping experiments that differ only in their seed or their fold."""

from collections import defaultdict
from dataclasses import dataclass
from statistics import fmean
from typing import Any

from digitlab.errors import DigitlabError
from digitlab.experiments.runs import Run, flatten
from digitlab.settings.recipes import RECIPES
from digitlab.storage.yaml import parse_yaml

RANKED_SPLITS = ("validation", "test")
MOST_COLUMNS = 5
RECIPE_VALUES = {name: flatten(sections) for name, (_, sections) in RECIPES.items()}


@dataclass(frozen=True)
class Group:
    settings: dict[str, Any]  # every parameter but the seed and the fold; the recipe, code and data
    runs: list[Run]  # one for each seed and fold
    is_baseline: bool = False  # whether the committed run is of this setting

    def accuracies(self, split: str) -> list[float]:
        """Where classes are uneven, these are the balanced accuracies."""
        key = "balanced" if self.is_uneven(split) else "accuracy"
        return [run.scores[split].get(key, run.scores[split]["accuracy"]) for run in self.runs]

    def is_uneven(self, split: str) -> bool:
        return any("balanced" in run.scores[split] for run in self.runs)

    def distinct(self, key: str) -> list[int]:
        return sorted({run.params[key] for run in self.runs})

    @property
    def validation_sets(self) -> tuple[str, ...]:
        """There is one for each fold. Two groups can be compared only if they have the same."""
        return tuple(sorted({run.validation_set for run in self.runs}))

    @property
    def best(self) -> Run:
        accuracies = self.accuracies("validation")
        return self.runs[accuracies.index(max(accuracies))]

    def pooled_test(self) -> tuple[float, int]:
        """Return how many test images are read correctly, and how many there are.

        Runs that test the same images are averaged, since they are no new evidence on other images.
        """
        by_images = defaultdict(list)
        for run in self.runs:
            test = run.scores["test"]
            by_images[str(test.get("hashes"))].append(test["correct_of"])
        correct = sum(fmean(right for right, _ in pairs) for pairs in by_images.values())
        return correct, sum(pairs[0][1] for pairs in by_images.values())


def group_runs(runs: list[Run], baseline: Run | None = None) -> list[Group]:
    """Return groups, with the best first among those that can be compared. Repeats count once."""
    repeats: dict[frozenset[tuple[str, Any]], dict[Any, Run]] = {}
    baseline_key = None
    for run in [*runs, baseline] if baseline else runs:
        settings = run.params | {"recipe": _nearest_recipe(run), "code": run.code, "data": run.data}
        settings |= {"corrections": run.corrections, "models": run.models}
        repeat = settings.pop("train.seed"), settings.pop("preprocess.fold")
        repeats.setdefault(frozenset(settings.items()), {}).setdefault(repeat, run)
        if run is baseline:
            baseline_key = frozenset(settings.items())
    groups = [
        Group(dict(sorted(key)), list(each.values()), key == baseline_key)
        for key, each in repeats.items()
    ]
    return sorted(groups, key=lambda g: (g.validation_sets, -fmean(g.accuracies("validation"))))


def matches(values: dict[str, Any], conditions: list[str]) -> bool:
    """Return whether parameters meet conditions such as train.hidden=19,100."""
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
    """Return the settings that tell groups apart. A recipe's name stands for its values."""
    rows = [group.settings for group in groups]
    keys = sorted({key for row in rows for key in row} - {"recipe"})
    differing = [key for key in keys if len({row.get(key) for row in rows}) > 1]
    if len(differing) <= MOST_COLUMNS:
        return differing

    def is_needed(key: str) -> bool:
        if key not in RECIPE_VALUES["article"]:
            return key in differing
        return any(row.get(key) != RECIPE_VALUES[row["recipe"]][key] for row in rows)

    return ["recipe", *filter(is_needed, keys)]


def _nearest_recipe(run: Run) -> str:
    return max(
        RECIPE_VALUES, key=lambda name: len(RECIPE_VALUES[name].items() & run.params.items())
    )
