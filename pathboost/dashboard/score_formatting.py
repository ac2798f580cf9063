"""Formatting of scores and verdicts for metric widgets, sentences and table columns."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
import streamlit as st

from pathboost.dashboard.explain.verdict import show_failure_warning
from pathboost.dashboard.widgets import count_decimals, escape_markdown
from pathboost.study.fitting import INTERVAL_COVERAGE
from pathboost.study.run import Evaluation, Run
from pathboost.study.saved import read_metadata
from pathboost.study.scale import format_count
from pathboost.study.verdict import VerdictKind, compute_score_intervals, describe_verdict

_SCORE_HELP = {
    "MAE": "The mean absolute error: how far off a typical prediction is.",
    "Metal-only MAE": "The error of predicting each metal's mean or, with no metals, the overall mean.",
    "RMSE": "The root-mean-square error, which weighs large misses more.",
    "R²": "The share of the target's variance that is explained: 1 is perfect, 0 no better than the mean.",
    "Coverage": f"The share of observed values inside their {INTERVAL_COVERAGE:.0%} prediction interval.",
    "Accuracy": "The share of molecules put in the right class.",
    "Metal-only accuracy": "The accuracy of choosing each metal's commonest class or, with no metals, the commonest.",
    "Balanced accuracy": "The mean of the classes' own accuracies, so that rare classes count fully.",
    "ROC AUC": "How well the classes are ranked apart: 1 is perfect, 0.5 is guessing.",
    "Log loss": "The error of the probabilities. Lower is better.",
}
_SCORES_IN_TARGET_UNIT = ("MAE", "Metal-only MAE", "RMSE")
_PERCENTAGES = (
    "Coverage",
    "Accuracy",
    "Metal-only accuracy",
    "Mean-only accuracy",
    "Balanced accuracy",
    "In selection",
    "In the rest",
)


def format_score(score_name: str, value: float, unit: str = "") -> str:
    """Format `value` as a percentage, a quantity with `unit` or a plain number, depending on `score_name`."""
    if not np.isfinite(value):
        return "–"
    if score_name in _PERCENTAGES:
        return f"{value:.1%}"
    if score_name not in _SCORES_IN_TARGET_UNIT:
        return f"{value:.3f}"
    return f"{value:,.0f} {unit}".strip() if abs(value) >= 100 else f"{value:#.3g} {unit}".strip()


def format_observed(rows: pd.DataFrame) -> pd.Series:
    """Return the observed classes or numbers of `rows` as text, with bounds written as "> 50"."""
    if not pd.api.types.is_float_dtype(rows["observed"]):
        return rows["observed"]
    prefixes = rows["censoring"].map({-1: "< ", 0: "", 1: "> "}) if "censoring" in rows else ""
    return prefixes + rows["observed"].map("{:g}".format)


def label_score(score_name: str, run: Run) -> str:
    """Return `score_name` with the name that the baseline has for `run`."""
    return score_name.replace("Metal-only", run.baseline_label)


def describe_scored_rows(run: Run) -> str:
    """Name the rows behind the stored scores of `run`, such as "200 test molecules"."""
    if run.data is None:
        return "held-out molecules" if read_metadata(run.model).is_test_score else "training molecules"
    if run.evaluation is Evaluation.NESTED:
        return f"{len(run.data):,} molecules, by nested cross-validation"
    noun = "test molecule" if run.evaluation is Evaluation.TEST else "training molecule"
    return format_count(int(run.is_test.sum()) or len(run.data), noun)


def show_verdict(run: Run) -> None:
    """Show whether `run` beats its baseline beyond chance."""
    if show_failure_warning(run):
        return
    verdict = describe_verdict(run)
    text = f"**{escape_markdown(verdict.headline)}** {escape_markdown(verdict.detail)}"
    if verdict.kind is VerdictKind.BETTER:
        st.success(text, icon=":material/check_circle:")
    else:
        st.info(text, icon=":material/help:")


def show_scores(run: Run, scores: Mapping[str, float], *, is_training: bool = False, note: str = "") -> None:
    """Show the stored `scores` of `run` with their intervals, or with `is_training`, those of its training rows."""
    is_held_out = not is_training and (
        read_metadata(run.model).is_test_score if run.data is None else run.evaluation.is_held_out
    )
    intervals = _compute_intervals(run.key, run) if is_held_out else {}
    with st.container(border=True, gap="xsmall", key="scores"):
        with st.grid(len(scores), min_column_width=130):
            for name, value in scores.items():
                bounds = [
                    format_score(name, bound) for bound in intervals.get(name, ()) if np.isfinite(bound)
                ]
                with st.container(gap=None):
                    text = escape_markdown(format_score(name, value, run.unit))
                    st.metric(label_score(name, run), text, help=_get_score_help(name))
                    if bounds:
                        st.caption(escape_markdown(" to ".join(bounds)))
        rows = f"{(~run.is_test).sum():,} training molecules" if is_training else describe_scored_rows(run)
        sentences = [f"On the {rows}{', with 95% intervals' if intervals else ''}."]
        if not is_held_out:
            sentences.append("The model has seen them, so these figures flatter it.")
        elif run.plan.group_noun and run.plan.split in ("random", "per-metal", "nested"):
            sentences.append(f"Each was held out with all that share its {run.plan.group_noun}.")
        if "censoring" in run.predictions:
            sentences.append("A prediction on the allowed side of a bound has no error.")
        st.caption(escape_markdown(" ".join([*sentences, note])))


def build_score_column_config(frame: pd.DataFrame) -> dict[str, Any]:
    """Return a `column_config` that shows fractions as percentages, and other floats to three figures."""
    config = {}
    for name, column in frame.select_dtypes("float").items():
        magnitude = column.abs().where(column != 0).max()
        decimals = count_decimals(magnitude) if np.isfinite(magnitude) else 2
        number_format = "percent" if name in _PERCENTAGES else f"%.{decimals}f"
        config[str(name)] = st.column_config.NumberColumn(
            format=number_format, help=_get_score_help(str(name))
        )
    return config


def _get_score_help(label: str) -> str | None:
    return _SCORE_HELP.get(label.replace("Mean-only", "Metal-only"))


@st.cache_data(max_entries=64, show_spinner=False)
def _compute_intervals(run_key: str, _run: Run) -> dict[str, tuple[float, float]]:
    return compute_score_intervals(_run)
