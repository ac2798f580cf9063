"""Sentences and formatted values that describe predictions, terms and metal centres to a chemist."""

from dataclasses import replace

import numpy as np
import pandas as pd

from pathboost.boosting.base import GEOMETRY
from pathboost.molecules.molecule import Molecule
from pathboost.paths.graphs import Graphs, Inputs
from pathboost.paths.metal_centre import (
    compute_d_electron_counts,
    compute_oxidation_states,
    get_centre_values,
)
from pathboost.study.explainer import Explainer
from pathboost.study.metrics import get_errors
from pathboost.study.run import Run


def format_target_value(run: Run, value: object) -> str:
    """Format an observed or predicted value with its unit ("3.142 eV"), or a class as it is."""
    return str(value) if run.is_classifier else f"{value:.4g} {run.unit}".strip()


def describe_observation(run: Run, row: int) -> str:
    """Format the observed value of `row` with its unit. A bound starts with its sign: "> 100 nM"."""
    censoring = run.predictions.at[row, "censoring"] if "censoring" in run.predictions else 0
    return {-1: "< ", 0: "", 1: "> "}[censoring] + format_target_value(
        run, run.predictions.at[row, "observed"]
    )


def format_interval(row: pd.Series) -> str:
    """Format the interval of a `predict_table` row ("1.78 to 3.10"), or return "" if it has none.

    The number of decimals gives the width of the interval three significant digits.
    """
    lower, upper = row.reindex(["lower", "upper"])
    if not upper - lower > 0:
        return ""
    decimals = int(np.clip(2 - np.floor(np.log10(upper - lower)), 0, 12))
    return f"{lower:.{decimals}f} to {upper:.{decimals}f}".replace("-", "−")


def describe_prediction(explainer: Explainer, molecule: Molecule) -> str:
    """Format the prediction for `molecule` with its interval, or the class with its probability."""
    row = explainer.predict(molecule)
    detail = f"{row[f'p({row.prediction})']:.0%}" if explainer.run.is_classifier else format_interval(row)
    return format_target_value(explainer.run, row["prediction"]) + (f" ({detail})" if detail else "")


def describe_term(explainer: Explainer, path: str, metal: str | None = None) -> str:
    """Return one sentence on how the term `path` changes the prediction, for `metal` or for all metals."""
    term = explainer.model.term(path)
    effect = explainer.get_effect(path, metal)
    subject = (f"In complexes of {metal}, " if metal else "In this model, ") + term.description
    if explainer.verdict.is_failed:
        return f"The model uses {term.description}. It does not beat its baseline, so this shows no effect."
    if effect.empty or effect["effect"].max() == effect["effect"].min():
        return f"{subject} has no effect of its own on {explainer.scale.quantity}."
    values, effects, counts = effect[["value", "effect", "molecules"]].to_numpy(float).T
    if term.is_count:
        # Compare the lowest count with one that has a large effect in many molecules.
        start = 0
        end = np.argmax(np.abs(effects - effects[0]) * np.sqrt(counts))
        times = {1: "once", 2: "twice"}.get(values[end], f"{values[end]:g} times")
        condition = f"when it occurs {times}" + (f" rather than {values[0]:g}" if values[0] else "")
    else:
        # Compare the 10th and 90th percentiles of the value, or the extreme effects if those are equal.
        start, end = np.searchsorted(np.cumsum(counts), np.array([0.1, 0.9]) * counts.sum())
        if effects[start] == effects[end]:
            start, end = sorted((effects.argmin(), effects.argmax()))
        condition = f"as it goes from {values[start]:.3g} to {values[end]:.3g}"
    return f"{subject} {explainer.scale.describe_change(effects[end] - effects[start])} {condition}."


def describe_metal_centre(molecule: Molecule) -> str:
    """State the principal metal's oxidation state, d count and coordination number; "" without a metal."""
    if not molecule.is_chemical or not molecule.metals:
        return ""
    graphs = Graphs([molecule], Inputs())
    state = compute_oxidation_states(graphs)[0]
    d_count = compute_d_electron_counts(graphs)[0]
    facts = [
        f"formal oxidation state {state:+.3g}".replace("-", "−") if state else "formal oxidation state 0",
        "" if np.isnan(d_count) else f"d count {d_count:.3g}",
        f"coordination number {get_centre_values(graphs, graphs.degrees)[0]:.0f}",
    ]
    text = f"{graphs.metals[0]}: {', '.join(filter(None, facts))}."
    text += " The oxidation state is the mean over its metals." if len(molecule.metal_atoms) > 1 else ""
    return text + (" No charge was given, so it counts as neutral." if molecule.charge is None else "")


def describe_connectivity_error(run: Run) -> str:
    """State the test MAE of the connectivity model if the run's scores use geometry; otherwise return ""."""
    if run.is_classifier or not run.is_test.any() or (run.predictions["model"] != GEOMETRY).all():
        return ""
    assert run.data is not None
    molecules = [replace(run.data.molecules[row], coordinates=None) for row in np.flatnonzero(run.is_test)]
    rows = run.predictions[run.is_test].assign(prediction=run.model.predict(molecules))
    error = f"{get_errors(rows).abs().mean():#.3g} {run.unit}".strip()
    return (
        f"These figures use 3D geometry. From connectivity alone, as for a SMILES, the test MAE is {error}."
    )
