"""Whether a run beats its baseline, how certain its scores are, and how it does on new chemistry."""

from enum import Enum, auto
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from pathboost.estimators.validation import compare_losses
from pathboost.study.grouping import compute_scaffold_hashes, list_ligand_keys
from pathboost.study.metrics import compute_row_losses, get_evaluation_rows, scores
from pathboost.study.run import Evaluation, Run
from pathboost.study.splits import compute_validation_units

SIGNIFICANCE_LEVEL = 0.05
_JACKKNIFE_BLOCK_COUNT = 20
_SCORE_RANGES = {"R²": (-np.inf, 1.0)} | dict.fromkeys(
    ["MAE", "Metal-only MAE", "RMSE", "Log loss"], (0.0, np.inf)
)


class VerdictKind(Enum):
    BETTER = auto()
    NOT_BETTER = auto()
    NOT_VALIDATED = auto()


class Verdict(NamedTuple):
    """Whether a model beats its baseline beyond chance, in plain sentences."""

    kind: VerdictKind
    headline: str
    detail: str

    @property
    def is_failed(self) -> bool:
        return self.kind is VerdictKind.NOT_BETTER


def describe_verdict(run: Run) -> Verdict:
    """Judge `run` by the model's cross-validation. Held-out rows can overturn a success, never a failure."""
    validation = run.model.validation_
    failure = "This model does not beat the baseline, so do not rely on its predictions or its explanations."
    if not run.model.n_terms_:
        return Verdict(VerdictKind.NOT_BETTER, failure, "It has no terms: nothing in the structures helped.")
    if validation is not None and not validation.is_better_than_baseline:
        return Verdict(VerdictKind.NOT_BETTER, failure, validation.summary)
    if objection := _check_held_out_rows(run):
        return Verdict(VerdictKind.NOT_BETTER, failure, objection)
    if validation is None:
        headline = "This model has no cross-validated verdict, so none of its effects counts as significant."
        return Verdict(VerdictKind.NOT_VALIDATED, headline, "Train it with an automatic stop to get one.")
    return Verdict(VerdictKind.BETTER, "This model beats the baseline beyond chance.", validation.summary)


def _check_held_out_rows(run: Run) -> str:
    """Return a sentence if the held-out rows contradict that the model beats the baseline; otherwise ""."""
    if not run.evaluation.is_held_out:
        return ""
    rows = get_evaluation_rows(run)
    losses = compute_row_losses(rows)
    baseline_losses = compute_row_losses(rows, "baseline")
    if run.evaluation is Evaluation.NESTED:
        p_value = compare_losses(losses, baseline_losses, np.ones(len(rows)), _get_units(run, rows))
        has_failed = not p_value < SIGNIFICANCE_LEVEL
    else:  # a test set has few rows, so it only objects if the model does no better there
        has_failed = losses.mean() >= baseline_losses.mean()
    metric = "log loss" if run.is_classifier else "mean error"
    sentence = (
        f"On molecules that it had not seen, its {metric} is {losses.mean():.3g}, against "
        f"{baseline_losses.mean():.3g} for the {run.baseline_label.lower()} baseline."
    )
    return sentence if has_failed else ""


def compute_score_intervals(run: Run) -> dict[str, tuple[float, float]]:
    """Return a 95% interval for each of `scores(run)`; empty unless the scored rows were held out.

    The intervals come from a jackknife over blocks of whole groups, so correlated rows do not narrow them.
    """
    if not run.evaluation.is_held_out:
        return {}
    rows = get_evaluation_rows(run)
    units = _get_units(run, rows)
    block_count = min(_JACKKNIFE_BLOCK_COUNT, units.max() + 1)
    if block_count < 2:
        return {}
    blocks = np.random.default_rng(0).permutation(units.max() + 1)[units] % block_count
    replicates = pd.DataFrame([scores(run, rows[blocks != block]) for block in range(block_count)])
    margins = stdtrit(block_count - 1, 0.975) * replicates.std(ddof=0) * np.sqrt(block_count - 1)
    intervals = {}
    for name, score in scores(run).items():
        low, high = np.clip([score - margins[name], score + margins[name]], *_SCORE_RANGES.get(name, (0, 1)))
        intervals[name] = (float(low), float(high))
    return intervals


def compare_familiar_and_new(run: Run) -> pd.DataFrame:
    """Score the held-out rows whose ligands (with no metal: scaffold) occur in training, and the other rows.

    Returns `chemistry`, `molecules`, the main score and, for numbers, `Coverage`. Empty without held-out rows.
    In nested cross-validation, a part counts as familiar if it occurs in another group of rows.
    """
    if run.data is None or not run.evaluation.is_held_out:
        return pd.DataFrame()
    has_metal = (run.predictions["metal"] != "").any() and run.data.molecules[0].is_chemical
    molecules = run.data.molecules
    parts = list_ligand_keys(molecules) if has_metal else pd.Series(compute_scaffold_hashes(molecules))
    occurrences = parts.to_frame("part")
    if run.evaluation is Evaluation.NESTED:
        occurrences["unit"] = compute_validation_units(run.data, run.plan)[occurrences.index]
        is_known = occurrences.groupby("part")["unit"].transform("nunique") > 1
    else:
        is_known = occurrences["part"].isin(set(occurrences["part"][~run.is_test[occurrences.index]]))
    rows = get_evaluation_rows(run)
    is_familiar = is_known.groupby(level=0).all()[rows.index]
    labels = ("Familiar ligands", "A new ligand") if has_metal else ("A familiar scaffold", "A new scaffold")
    table = pd.DataFrame(
        {"chemistry": label, "molecules": len(subset)} | scores(run, subset)
        for label, subset in zip(labels, (rows[is_familiar], rows[~is_familiar]), strict=True)
        if len(subset)
    )
    return table[["chemistry", "molecules", *(["Accuracy"] if run.is_classifier else ["MAE", "Coverage"])]]


def _get_units(run: Run, rows: pd.DataFrame) -> np.ndarray:
    """Return codes from 0 of the independent units (groups or duplicates) that `rows` belong to."""
    assert run.data is not None
    return np.unique(compute_validation_units(run.data, run.plan)[rows.index], return_inverse=True)[1]
