"""A whole search from start to end, with its progress, and what it found."""

import sys
from dataclasses import dataclass
from statistics import fmean
from time import perf_counter
from typing import Any

from tqdm import tqdm

from digitlab.evaluation.ties import is_tied
from digitlab.experiments.search.importance import find_importances
from digitlab.experiments.search.study import FINALISTS, Finalist, Study, Trial


@dataclass(frozen=True)
class Findings:
    trials: list[Trial]
    finalists: list[Finalist]  # the winner first; none if every trial failed
    tied: list[bool]  # for each of those, with the winner
    start: Finalist  # the settings in params.yaml
    start_is_tied: bool
    importances: dict[str, float]
    seconds: float  # that the trials took together

    @property
    def gain(self) -> float | None:
        """This is the winner's mean accuracy less the starting settings', unless those failed."""
        if self.start.trial.validation is None:
            return None
        return fmean(self.finalists[0].accuracies) - fmean(self.start.accuracies)

    def as_json(self) -> dict[str, Any]:
        training = sum(t.outcome.get("seconds", 0) for t in self.trials if not t.resumed)
        if self.gain is None:
            start = {"params": self.start.trial.params, "error": self.start.trial.outcome["error"]}
        else:
            start = _finalist_json(self.start, tied=self.start_is_tied)
        return {
            "trials": [
                {"params": trial.params, "validation": trial.validation}
                | {key: value for key, value in trial.outcome.items() if key == "error"}
                for trial in self.trials
            ],
            "finalists": [
                _finalist_json(finalist, tied=tied)
                for finalist, tied in zip(self.finalists, self.tied, strict=True)
            ],
            "start": start,
            "gain": self.gain,
            "importances": self.importances,
            "seconds": {"trials": round(self.seconds, 3), "training": round(training, 3)},
        }


def _finalist_json(finalist: Finalist, *, tied: bool) -> dict[str, Any]:
    return {
        "params": finalist.trial.params,
        "validation": finalist.accuracies,
        "mean": fmean(finalist.accuracies),
        "tied": tied,
    }


def find(study: Study, seeds: int, validation_images: int) -> Findings:
    trials, best, start = [], 0.0, perf_counter()
    with tqdm(desc="Trials", total=study.count, unit="trial") as bar:
        for trial in study.run():
            trials.append(trial)
            best = max(best, trial.validation or 0)
            bar.set_postfix_str(f"best {best:.2%}", refresh=False)
            bar.update()
    seconds = perf_counter() - start
    resumed = sum(trial.resumed for trial in trials)
    if resumed:
        print(f"{resumed:,} of those were known from an earlier search.", file=sys.stderr)
    if study.is_grid:
        print("That is every combination.", file=sys.stderr)

    repeating = tqdm(
        study.finalists(trials, seeds), "Finalists", FINALISTS, leave=False, unit="setting"
    )
    finalists = sorted(repeating, key=lambda finalist: -fmean(finalist.accuracies))
    tied = [is_tied(finalists[0].accuracies, f.accuracies, validation_images) for f in finalists]
    baseline = study.baseline(seeds)
    start_is_tied = bool(finalists) and is_tied(
        finalists[0].accuracies, baseline.accuracies, validation_images
    )
    importances = find_importances(study.space, trials)
    return Findings(trials, finalists, tied, baseline, start_is_tied, importances, seconds)
