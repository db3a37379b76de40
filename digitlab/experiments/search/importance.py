"""Which parameters mattered, by an analysis of variance.

Accuracy is fitted as a sum of one effect for each parameter. A parameter matters as much as the fit
worsens without it, and an effect counts only if an F-test tells it from noise.

Optuna's own measures are not used. On 12 trials of pure noise, each gave a parameter about half of
the importance. Its default one gave 0.1% to a parameter that caused 87% of the variance.
"""

import numpy as np
from numpy.typing import NDArray
from optuna.distributions import BaseDistribution, CategoricalDistribution
from scipy.special import fdtrc

from digitlab.evaluation.ties import SIGNIFICANCE
from digitlab.experiments.search.space import Space
from digitlab.experiments.search.study import Trial

DEGREE = 3  # A range's effect is a polynomial of this degree.
MIN_FREEDOM = 10  # The noise is estimated from at least so many degrees of freedom.
ROUNDING = 1e-12  # This much variance is left even by a perfect fit.

Columns = NDArray[np.float64]


def find_importances(space: Space, trials: list[Trial]) -> dict[str, float]:
    """Return fractions that add up to 1, largest first, or none if the trials show no effect."""
    trials = [trial for trial in trials if trial.validation is not None]
    accuracies = np.array([trial.validation for trial in trials], float)
    values = {key: [trial.params[key] for trial in trials] for key in space}
    effects = {key: _columns(v, space[key]) for key, v in values.items() if len(set(v)) > 1}

    def misfit(without: str | None) -> tuple[float, int]:
        """Return the summed squared residuals, and their degrees of freedom."""
        parts = [columns for key, columns in effects.items() if key != without]
        design = np.column_stack([np.ones(len(trials)), *parts])
        weights, _, rank, _ = np.linalg.lstsq(design, accuracies)
        return float(np.square(accuracies - design @ weights).sum()), len(trials) - int(rank)

    if len(effects) < 2:
        return {}
    residual, freedom = misfit(None)
    if freedom < MIN_FREEDOM:
        return {}
    noise = residual / freedom + ROUNDING
    level = SIGNIFICANCE / len(effects)  # This is Bonferroni's correction for several tests.

    gains = dict.fromkeys(effects, 0.0)
    for key in effects:
        residual_without, freedom_without = misfit(key)
        explained, columns = residual_without - residual, freedom_without - freedom
        if columns and fdtrc(columns, freedom, explained / columns / noise) < level:
            # Any column explains some noise, and that much is not counted.
            gains[key] = explained - columns * noise
    total = sum(gains.values())
    if not total:
        return {}
    return {key: round(gains[key] / total, 6) for key in sorted(gains, key=lambda key: -gains[key])}


def _columns(values: list[object], within: BaseDistribution) -> Columns:
    if isinstance(within, CategoricalDistribution):
        return np.array([[value == choice for choice in within.choices] for value in values], float)
    numbers = np.array(values, float)
    numbers = np.log(numbers) if getattr(within, "log", False) else numbers
    return np.asarray(np.vander((numbers - numbers.mean()) / numbers.std(), DEGREE + 1), float)
