"""The form for the goals of a search, one per chosen model. Its values are kept in the URL."""

from typing import Any

import streamlit as st

from pathboost.dashboard import query_params, state
from pathboost.dashboard.explain.verdict import show_failure_warning
from pathboost.dashboard.widgets import escape_markdown, index_by_unique_name, show_error
from pathboost.design.goals import Goal
from pathboost.exceptions import InputError
from pathboost.study.run import Run
from pathboost.study.scale import format_number

# The fields of each kind of goal: the argument of `Goal`, its label, and the observed quantile that it starts at.
_FIELDS_BY_KIND: dict[str, list[tuple[str, str, float | None]]] = {
    "At least": [("minimum", "Minimum", 0.75)],
    "At most": [("maximum", "Maximum", 0.25)],
    "Between": [("minimum", "Minimum", 0.4), ("maximum", "Maximum", 0.6)],
    "Close to": [("value", "Value", 0.5), ("tolerance", "Within", None)],
}


def choose_goals() -> tuple[list[Run], list[Goal] | None]:
    """Show a row for the current run and for each in the parameter "also". Goals are None if one is invalid."""
    current = state.get_run_record()
    assert current is not None
    others = {
        name: each for name, each in index_by_unique_name(state.list_runs()).items() if each.id != current.id
    }
    selected = [name for name, record in others.items() if record.id in st.query_params.get_all("also")]
    records = [current, *(others[name] for name in selected)]
    runs = [state.open_run(record) for record in records]
    for run in runs[1:]:
        show_failure_warning(run)
    goals = [_choose_goal(run, record.id) for run, record in zip(runs, records, strict=True)]
    if others:
        st.session_state["also"] = selected
        st.multiselect(
            "Add the goal of another model",
            list(others),
            key="also",
            placeholder="Choose a run",
            on_change=lambda: query_params.set_values(
                also=[others[name].id for name in st.session_state["also"]]
            ),
        )
    else:
        st.caption("For a second goal, train a model of that property too.")
    return runs, None if None in goals else [goal for goal in goals if goal]


def _choose_goal(run: Run, record_id: str) -> Goal | None:
    """Show the fields of one goal, and return it, or show why it is invalid."""
    classes = [str(label) for label in run.model.class_labels_[::-1]]
    options = classes or list(_FIELDS_BY_KIND)
    kind = query_params.get_option(f"kind-{record_id}", options)
    arguments: dict[str, Any] = {}
    with st.container(horizontal=True, vertical_alignment="bottom"):
        query_params.show_selectbox(
            escape_markdown(run.axis_title), f"kind-{record_id}", options, kind, width=260
        )
        for argument, label, quantile in () if classes else _FIELDS_BY_KIND[kind]:
            arguments[argument] = st.number_input(
                label,
                value=None if quantile is None else _get_observed_quantile(run, quantile),
                format="%g",
                placeholder="The model's error" if quantile is None else None,
                key=f"{kind.split()[-1]}-{argument}-{record_id}".lower(),
                bind="query-params",
                width=170,
            )
        if not classes and run.data is not None:
            low, high = (format_number(value) for value in run.predictions["observed"].agg(["min", "max"]))
            st.caption(escape_markdown(f"Measured: {low} to {high} {run.unit}"), width="content")
    if any(number is None for argument, number in arguments.items() if argument != "tolerance"):
        st.caption("Enter a number for this goal.")
        return None
    try:
        if classes:
            return Goal(run.model, target_class=kind, name=run.target)
        return Goal(run.model, name=run.target, **arguments)
    except InputError as error:
        show_error(str(error))
        return None


def _get_observed_quantile(run: Run, quantile: float) -> float | None:
    """Return a `quantile` of the observed values to three significant digits, or None without data."""
    return None if run.data is None else float(f"{run.predictions['observed'].quantile(quantile):.3g}")
