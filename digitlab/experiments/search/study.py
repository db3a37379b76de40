"""The search itself: trials as Optuna chooses them, and then the best ones on more seeds."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product
from math import prod
from random import Random

import optuna
from optuna.distributions import FloatDistribution
from optuna.trial import TrialState

from digitlab.experiments.search.cluster import Outcome, TrialRunner
from digitlab.experiments.search.space import Space, Values, choices, rounded
from digitlab.settings.params import Params

FINALISTS = 5
AHEAD = 8  # At least so many trials can run at once.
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
    def __init__(self, base: Params, space: Space, count: int, runner: TrialRunner) -> None:
        self.base, self.space, self.runner = base, space, runner
        lists = [choices(within) for within in space.values()]
        combinations = prod(map(len, lists))  # This is 0 if they have no end.
        self.is_grid = 0 < combinations <= count
        self.count = combinations if self.is_grid else count
        self.tried: set[tuple[object, ...]] = set()
        self.generator = Random(base.train.seed)
        sampler = optuna.samplers.TPESampler(
            seed=base.train.seed, multivariate=True, constant_liar=True
        )
        self.study = optuna.create_study(direction="maximize", sampler=sampler)
        if self.is_grid:  # Optuna's GridSampler works only within `optimize`, and we ask and tell.
            for values in product(*lists):
                self.study.enqueue_trial(dict(zip(space, values, strict=True)))

    def run(self) -> Iterator[Trial]:
        """What a trial is told depends on its number alone, and not on which worker was quicker.

        Trial n is chosen when all but the last third of those before it are done. So more and more
        can run at once, as fewer of them matter for the choice.
        """
        asked: list[tuple[int, Values, str]] = []
        for told in range(self.count):
            allowed = self.count if self.is_grid else told + max(AHEAD, told // 2)
            while len(asked) < min(allowed, self.count):
                number, values = self._ask()
                asked.append((number, values, self._start(values)))
            number, values, key = asked[told]
            trial = Trial(values, self.runner.wait(key), key in self.runner.earlier)
            self.study.tell(number, trial.validation or 0)  # A failure counts as 0, to be avoided.
            yield trial

    def finalists(self, trials: list[Trial], seeds: int) -> Iterator[Finalist]:
        """Run the best trials again, each on the seeds that follow its own."""
        best: dict[str, Trial] = {}
        for trial in sorted(trials, key=lambda trial: -(trial.validation or 0)):
            if trial.validation is not None and len(best) < FINALISTS:
                # Two trials that differ only in their seed are one setting.
                best.setdefault(repr(trial.params | {SEED: None}), trial)
        repeats = [(trial, self._start_seeds(trial.params, seeds)) for trial in best.values()]
        for trial, keys in repeats:
            yield Finalist(trial, self._accuracies(keys))

    def baseline(self, seeds: int) -> Finalist:
        """Run the starting settings as a finalist's are run."""
        sections, values = self.base.model_dump(), {}
        for name in self.space:
            section, key = name.split(".")
            values[name] = sections[section][key]
        keys = self._start_seeds(values, seeds)
        return Finalist(Trial(values, self.runner.wait(keys[0])), self._accuracies(keys))

    def _ask(self) -> tuple[int, Values]:
        """Return Optuna's number for the next trial, and values that no trial has had."""
        trial = self.study.ask(self.space)
        values = rounded(trial.params, self.space)
        if tuple(values.values()) in self.tried:
            self.study.tell(trial, state=TrialState.FAIL)  # The sampler ignores such trials.
            while tuple(values.values()) in self.tried:
                values = self._neighbour(values)
            self.study.enqueue_trial(values)
            trial = self.study.ask(self.space)
        self.tried.add(tuple(values.values()))
        return trial.number, values

    def _neighbour(self, values: Values) -> Values:
        """Return the values with one of them drawn afresh."""
        key, within = self.generator.choice(list(self.space.items()))
        if isinstance(within, FloatDistribution):
            value = self.generator.uniform(within.low, within.high)
        else:
            value = self.generator.choice(choices(within))
        return rounded(values | {key: value}, self.space)

    def _start_seeds(self, values: Values, seeds: int) -> list[str]:
        first = values.get(SEED, self.base.train.seed)
        return [self._start(values | {SEED: (first + n) % 2**32}) for n in range(seeds)]

    def _accuracies(self, keys: list[str]) -> list[float]:
        return [self.runner.wait(key).get("validation", 0) for key in keys]

    def _start(self, values: Values) -> str:
        sections = self.base.model_dump()
        for name, value in values.items():
            section, key = name.split(".")
            sections[section][key] = value
        return self.runner.start(sections)
