"""The search itself: trials as Optuna chooses them, and then the best ones on more seeds."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product
from math import prod

import optuna
from optuna.distributions import CategoricalDistribution

from digitlab.experiments.search.cluster import Outcome, Trials
from digitlab.experiments.search.space import Space, Values, rounded
from digitlab.settings.params import Params

FINALISTS = 5
AHEAD = 8  # at least so many trials can run at once
SEED = "train.seed"

optuna.logging.set_verbosity(optuna.logging.ERROR)


@dataclass(frozen=True)
class Trial:
    params: Values  # those that were searched
    outcome: Outcome
    resumed: bool = False

    @property
    def validation(self) -> float | None:
        return self.outcome.get("validation")


@dataclass(frozen=True)
class Finalist:
    trial: Trial
    accuracies: list[float]  # the trial's, then one for each further seed; 0 where it failed


class Study:
    def __init__(self, base: Params, space: Space, count: int, trials: Trials) -> None:
        self.base, self.space, self.trials = base, space, trials
        lists = [d.choices for d in space.values() if isinstance(d, CategoricalDistribution)]
        self.is_grid = len(lists) == len(space) and prod(map(len, lists)) <= count
        self.count = prod(map(len, lists)) if self.is_grid else count
        sampler = optuna.samplers.TPESampler(
            seed=base.train.seed, multivariate=True, constant_liar=True
        )
        self.study = optuna.create_study(direction="maximize", sampler=sampler)
        for values in product(*lists) if self.is_grid else ():
            self.study.enqueue_trial(dict(zip(space, values, strict=True)))

    def run(self) -> Iterator[Trial]:
        """What a trial is told depends on its number alone, and not on which worker was quicker.

        Trial n is chosen when all but the last third of those before it are done. So more and more
        can run at once, as fewer of them matter for the choice.
        """
        asked: list[tuple[Values, str]] = []
        for told in range(self.count):
            allowed = self.count if self.is_grid else told + max(AHEAD, told // 2)
            while len(asked) < min(allowed, self.count):
                values = rounded(self.study.ask(self.space).params, self.space)
                asked.append((values, self._start(values)))
            values, key = asked[told]
            trial = Trial(values, self.trials.wait(key), key in self.trials.earlier)
            self.study.tell(told, trial.validation or 0)  # so that failures are steered clear of
            yield trial

    def finalists(self, trials: list[Trial], seeds: int) -> Iterator[Finalist]:
        """The best trials, each on the seeds that follow its own."""
        best: dict[str, Trial] = {}
        for trial in sorted(trials, key=lambda trial: -(trial.validation or 0)):
            if trial.validation is not None and len(best) < FINALISTS:
                # Two trials that differ only in their seed are one setting.
                best.setdefault(repr(trial.params | {SEED: None}), trial)
        repeats = []
        for trial in best.values():
            first = trial.params.get(SEED, self.base.train.seed)
            keys = [self._start(trial.params | {SEED: (first + n) % 2**32}) for n in range(seeds)]
            repeats.append((trial, keys))
        for trial, keys in repeats:
            yield Finalist(trial, [self.trials.wait(key).get("validation", 0) for key in keys])

    def _start(self, values: Values) -> str:
        sections = self.base.model_dump()
        for name, value in values.items():
            section, key = name.split(".")
            sections[section][key] = value
        return self.trials.start(sections)
