"""What changed between two runs' predictions, and whether that is more than chance."""

import math
from dataclasses import dataclass

import pandas as pd
from scipy.special import bdtr

from digitlab.errors import DigitlabError, listed
from digitlab.evaluation.results import Z95
from digitlab.evaluation.ties import SIGNIFICANCE


@dataclass(frozen=True)
class Comparison:
    split: str
    shared: int
    fixed: pd.DataFrame  # wrong in the first run and right in the second
    broken: pd.DataFrame
    still_wrong: int
    other_answers: int
    notes: list[str]

    @property
    def accuracies(self) -> list[float]:
        both_right = self.shared - len(self.fixed) - len(self.broken) - self.still_wrong
        return [(both_right + len(only)) / self.shared for only in (self.broken, self.fixed)]

    @property
    def difference(self) -> float:
        return (len(self.fixed) - len(self.broken)) / self.shared

    @property
    def interval(self) -> tuple[float, float]:
        """This is Bonett and Price's 95% interval for the difference of paired proportions."""
        # It is the usual interval, after adding one fixed and one broken image.
        count = self.shared + 2
        fixed, broken = (len(self.fixed) + 1) / count, (len(self.broken) + 1) / count
        reach = Z95 * math.sqrt((fixed + broken - (fixed - broken) ** 2) / count)
        return max(-1, fixed - broken - reach), min(1, fixed - broken + reach)

    @property
    def p_value(self) -> float:
        return mcnemar(len(self.fixed), len(self.broken))

    def verdict(self, a: str, b: str) -> str:
        if not self.other_answers:
            return "Nothing changed: both runs give the same answer for every image."
        if self.p_value >= SIGNIFICANCE:
            finding = "Neither model is clearly better: chance alone could give this difference."
        else:
            word = "better" if self.difference > 0 else "worse"
            finding = f"{b} is {word} than {a}, by more than chance would explain."
        return f"{finding}\nThat is about these two models. Judging a setting takes several seeds."


def mcnemar(fixed: int, broken: int) -> float:
    """Return the probability that fair coin tosses would split at least this unevenly."""
    return min(1.0, 2 * float(bdtr(min(fixed, broken), fixed + broken, 0.5)))


def compare(a: pd.DataFrame, b: pd.DataFrame, split: str) -> Comparison:
    """Join two tables of split, id, label and prediction. The second one's labels judge both."""
    known = set(a["label"]) | set(a["predicted"])
    a, b = (table[table["split"] == split].drop_duplicates("id") for table in (a, b))
    both = a.merge(b, on="id", suffixes=("_a", "_b"))
    if both.empty:
        raise DigitlabError(f"the runs share no {split} images, so they cannot be compared.")

    notes = []
    if not len(a) == len(b) == len(both):
        notes.append(
            f"The runs have {len(a):,} and {len(b):,} {split} images, "
            f"and are compared on the {len(both):,} that they share."
        )
    unknown = sorted(set(both["label_b"]) - known)
    if unknown:  # Renaming a class must not make a model look better.
        lack = f"first run has no class {listed(unknown)}"
        both = both[both["label_b"].isin(known)]
        if both.empty:
            raise DigitlabError(f"the {lack}, so the runs cannot be compared.")
        notes.append(f"The {lack}, so only the other {len(both):,} images are compared.")
    relabelled = int((both["label_a"] != both["label_b"]).sum())
    if relabelled:
        notes.append(
            f"{relabelled:,} {split} labels differ. Both runs are judged by the second one's."
        )
    right_a = both["predicted_a"] == both["label_b"]
    right_b = both["predicted_b"] == both["label_b"]
    return Comparison(
        split=split,
        shared=len(both),
        fixed=both[~right_a & right_b],
        broken=both[right_a & ~right_b],
        still_wrong=int((~right_a & ~right_b).sum()),
        other_answers=int((both["predicted_a"] != both["predicted_b"]).sum()),
        notes=notes,
    )
