"""Grouping experiments that differ only in their seed."""

from dataclasses import dataclass
from statistics import fmean
from typing import Any

from digitlab.experiments.runs import Run

RANKED_SPLITS = ("validation", "test")


@dataclass(frozen=True)
class Group:
    settings: dict[str, Any]  # every parameter but the seed, and hashes of the code and the data
    runs: list[Run]  # one for each seed

    def accuracies(self, split: str) -> list[float]:
        return [run.scores[split]["accuracy"] for run in self.runs]

    @property
    def best(self) -> Run:
        return max(self.runs, key=lambda run: run.scores["validation"]["accuracy"])


def group_runs(runs: list[Run]) -> list[Group]:
    """Best first, by validation. A seed that was run twice counts once: it is no new evidence."""
    seeds: dict[frozenset[tuple[str, Any]], dict[Any, Run]] = {}
    for run in runs:
        settings = run.params | {"code": run.code, "data": run.data}
        seed = settings.pop("train.seed")
        seeds.setdefault(frozenset(settings.items()), {}).setdefault(seed, run)
    groups = [Group(dict(sorted(key)), list(by_seed.values())) for key, by_seed in seeds.items()]
    return sorted(groups, key=lambda group: -fmean(group.accuracies("validation")))


def varying(settings: list[dict[str, Any]]) -> list[str]:
    keys = sorted({key for each in settings for key in each}, key=lambda key: ("." not in key, key))
    return [key for key in keys if len({each.get(key) for each in settings}) > 1]
