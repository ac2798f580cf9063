"""The data of the How it works page: a trace of the classic recipe on ten complexes, checkable by hand."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from pathboost.boosting.anchored.trace import Step, trace_steps
from pathboost.estimators import PathBoostRegressor
from pathboost.molecules.example import EXAMPLE_TARGET, load_example
from pathboost.molecules.molecule import Molecule

STEP_COUNT = 12
MAX_LENGTH = 4
# The name in the example data set, and the formula to display.
COMPLEXES = {
    "[Ni(CO)4]": "Ni(CO)₄",
    "[Ni(CO)3(py)]": "Ni(CO)₃(py)",
    "[Ni(CO)2(py)2]": "Ni(CO)₂(py)₂",
    "[Ni(CO)2(PH3)2]": "Ni(CO)₂(PH₃)₂",
    "[Ni(Me)2(en)]": "NiMe₂(en)",
    "cis-[Pt(Cl)2(py)2]": "PtCl₂(py)₂",
    "[Pt(Cl)2(en)]": "PtCl₂(en)",
    "cis-[Pt(CN)2(MeCN)2]": "Pt(CN)₂(MeCN)₂",
    "[Pt(Me)2(en)]": "PtMe₂(en)",
    "[Pt(CN)2(en)]": "Pt(CN)₂(en)",
}


@dataclass(frozen=True)
class Lesson:
    """A boosting run, step by step. Steps are numbered from 1, and 0 is the state before the first."""

    names: list[str]
    molecules: list[Molecule]
    gaps: np.ndarray  # the targets: HOMO-LUMO gaps
    learning_rate: float
    steps: list[Step]
    model: PathBoostRegressor  # an estimator fitted with the same settings

    def get_predictions(self, number: int) -> np.ndarray:
        """Return the predictions after step `number`."""
        return self.steps[number - 1].predictions if number else np.full(len(self.gaps), self.gaps.mean())

    def compute_squared_error(self, number: int) -> float:
        """Return the sum of squared residuals after step `number`."""
        return float(((self.gaps - self.get_predictions(number)) ** 2).sum())

    def compute_importance(self, number: int) -> pd.DataFrame:
        """Return each path's `absolute` and `relative` importance up to step `number`, scaled to a maximum of 100."""
        reductions = pd.DataFrame([(step.path, step.absolute, step.relative) for step in self.steps[:number]])
        totals = reductions.set_axis(["path", "absolute", "relative"], axis=1).groupby("path").sum()
        return (100 * totals / totals.max()).sort_values("absolute", ascending=False)

    def split_residuals(self, number: int) -> list[np.ndarray]:
        """Return the residuals of the metal's complexes below and above the cut of step `number`, if it has any."""
        step = self.steps[number - 1]
        has_metal = step.counts[step.metal].to_numpy() > 0
        is_above = (step.counts[step.path].to_numpy() > step.threshold) & (not step.forced)
        return [step.residuals[rows] for rows in (has_metal & ~is_above, has_metal & is_above) if rows.any()]

    def find_best_paths(self, number: int) -> list[str]:
        """Return the path selected at step `number`, and any with an equal gain."""
        step = self.steps[number - 1]
        return step.gains.index[np.isclose(step.gains, step.gains[step.path])].tolist()


def prepare_lesson(learning_rate: float) -> Lesson:
    """Trace STEP_COUNT steps of the classic recipe on COMPLEXES."""
    by_name = {molecule.values["complex"]: molecule for molecule in load_example().molecules}
    molecules = [by_name[name] for name in COMPLEXES]
    # One decimal keeps the arithmetic easy to follow.
    gaps = np.round([molecule.values[EXAMPLE_TARGET] for molecule in molecules], 1)
    steps = trace_steps(molecules, gaps, STEP_COUNT, learning_rate, MAX_LENGTH)
    model = PathBoostRegressor(
        "classic",
        n_iter=STEP_COUNT,
        learning_rate=learning_rate,
        max_path_length=MAX_LENGTH,
        target_transform="none",
    )
    return Lesson(list(COMPLEXES.values()), molecules, gaps, learning_rate, steps, model.fit(molecules, gaps))
