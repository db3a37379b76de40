"""Which parameters mattered, by an analysis of variance.

Accuracy is fitted as a sum of one effect for each parameter. A parameter matters as much as the fit
worsens without it. Optuna's own measures either need scikit-learn, or overlook a parameter whose
best value the search has settled on.
"""

import numpy as np
from numpy.typing import NDArray
from optuna.distributions import BaseDistribution, CategoricalDistribution

from digitlab.experiments.search.space import Space
from digitlab.experiments.search.study import Trial

DEGREE = 3  # of the polynomial that is a range's effect

Columns = NDArray[np.float64]


def find_importances(space: Space, trials: list[Trial]) -> dict[str, float]:
    """Shares that add up to 1, largest first. There are none if the trials are too few to tell."""
    trials = [trial for trial in trials if trial.validation is not None]
    accuracies = np.array([trial.validation for trial in trials], float)
    values = {key: [trial.params[key] for trial in trials] for key in space}
    effects = {key: _columns(v, space[key]) for key, v in values.items() if len(set(v)) > 1}

    def misfit(without: str | None) -> tuple[float, int]:
        """The summed squared residuals, and their degrees of freedom."""
        parts = [columns for key, columns in effects.items() if key != without]
        design = np.column_stack([np.ones(len(trials)), *parts])
        weights, _, rank, _ = np.linalg.lstsq(design, accuracies)
        return float(np.square(accuracies - design @ weights).sum()), len(trials) - int(rank)

    residual, freedom = misfit(None) if len(effects) > 1 else (0, 0)
    if not freedom:
        return {}
    # Any further column explains some noise, and that much is not counted.
    fits = {key: misfit(key) for key in effects}
    gains = {key: max(0, more - residual * free / freedom) for key, (more, free) in fits.items()}
    total = sum(gains.values())
    ranked = sorted(gains, key=lambda key: -gains[key]) if total > 1e-12 else []
    return {key: round(gains[key] / total, 6) for key in ranked}


def _columns(values: list[object], within: BaseDistribution) -> Columns:
    if isinstance(within, CategoricalDistribution):
        return np.array([[value == choice for choice in within.choices] for value in values], float)
    numbers = np.array(values, float)
    numbers = np.log(numbers) if getattr(within, "log", False) else numbers
    return np.asarray(np.vander((numbers - numbers.mean()) / numbers.std(), DEGREE + 1), float)
