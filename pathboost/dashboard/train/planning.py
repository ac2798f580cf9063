"""The top of the Train page: the settings, a preview of the split with its warnings, and the Train button."""

from dataclasses import replace
from typing import Any, NamedTuple

import streamlit as st

from pathboost.dashboard import state
from pathboost.dashboard.data.summary import DatasetSummary, get_dataset_summary
from pathboost.dashboard.job_button import show_job_button
from pathboost.dashboard.train.launch import build_plan, start_training
from pathboost.dashboard.train.settings import PlanForm
from pathboost.dashboard.widgets import escape_markdown
from pathboost.dashboard.workspace import DatasetRecord
from pathboost.exceptions import InputError
from pathboost.study.data_warnings import DataWarning, WarningKind, collect_warnings
from pathboost.study.grouping import describe_grouping
from pathboost.study.plan import Plan
from pathboost.study.run import resolve_plan
from pathboost.study.splits import choose_test_rows


class _PlanPreview(NamedTuple):
    plan: Plan  # with its automatic choices resolved
    test_count: int
    grouping_description: str
    warnings: list[DataWarning]


def show_plan_form() -> None:
    """Show the training settings for the current data set, and start training when the user clicks Train."""
    record = state.get_dataset_record()
    if record is None:
        message = "There is no data to train on yet. Upload your molecules, or load the example."
        state.show_prerequisite_link(message, "data")
        return
    record = _keep_shown_target(record)
    summary = get_dataset_summary(record)
    if summary.target_error:
        state.show_prerequisite_link(escape_markdown(summary.target_error), "data")
        return
    form = PlanForm(record, summary)
    with st.container(border=True, gap="xsmall"):
        toolbar = st.container(horizontal=True, vertical_alignment="center")
        title = f"Learn **{escape_markdown(form.plan.axis_title)}** from **{escape_markdown(record.name)}**"
        toolbar.markdown(title, width="stretch")
        with toolbar:
            form.choose_recipe()
        preview_container = st.container()
        # Each start changes the expander's key, which collapses it and brings the live curve into view.
        start_count = st.session_state.get("training-start-count", 0)
        with st.expander("Settings", icon=":material/tune:", type="compact", key=f"settings-{start_count}"):
            form.choose_settings()
        with preview_container:
            is_valid = _show_plan_preview(form.plan, summary)
        disabled = state.is_job_active(state.TRAINING_JOB) or not is_valid
        with toolbar:
            is_submitted = show_job_button(
                "Train",
                "start-training",
                type="primary",
                icon=":material/play_arrow:",
                disabled=disabled,
                width=130,
            )
        if is_submitted:
            start_training(record, form.plan)
            st.session_state["training-start-count"] = start_count + 1
            st.rerun()


def _keep_shown_target(record: DatasetRecord) -> DatasetRecord:
    """Return `record` with the target that this tab shows. If another tab has changed it, offer the new one."""
    page_state = state.get_page_state()
    key = f"target-{state.get_dataset_key(record)}"
    stored = {"target": record.target, "unit": record.unit, "is_classification": record.is_classification}
    shown: dict[str, Any] = page_state.setdefault(key, stored)
    if shown != stored:
        with st.container(horizontal=True, vertical_alignment="center"):
            title = escape_markdown(build_plan(record).axis_title)
            st.info(f"Another tab has changed the target to **{title}**.", icon=":material/tab:")
            st.button("Use it here", on_click=page_state.pop, args=[key, None])
    return replace(record, **shown)


def _show_plan_preview(plan: Plan, summary: DatasetSummary) -> bool:
    """Show the split sizes and the warnings for `plan`, and return whether its split is valid."""
    try:
        plan, test_count, grouping_description, warnings = _check_plan(summary.key, plan.to_record(), summary)
    except InputError as error:
        st.warning(escape_markdown(error), icon=":material/warning:")
        return False
    sentences = [
        plan.recipe.summary,
        _describe_split(plan, len(summary.data), test_count),
        grouping_description,
    ]
    if plan.weight_column:
        sentences.append(f"Rows are weighted by {plan.weight_column}.")
    if columns := plan.parameters.get("columns"):
        sentences.append(f"Further inputs: {', '.join(columns)}.")
    st.caption(escape_markdown(" ".join(sentences)))
    for warning in warnings:
        if (
            warning.kind is not WarningKind.DATA_QUALITY
        ):  # These are independent of the plan, and on the Data page.
            advice = (
                " It is in use now: Settings can leave it out." if warning.kind is WarningKind.LEAKAGE else ""
            )
            st.warning(escape_markdown(warning.message + advice), icon=":material/warning:")
    return True


def _describe_split(plan: Plan, row_count: int, test_count: int) -> str:
    if plan.split == "nested":
        return (
            f"It trains on all {row_count:,} molecules, and is scored by repeated nested cross-validation, in "
            "which each is predicted by models that never saw it."
        )
    split = f" (by {plan.split_column})" if plan.split == "column" else ""
    return f"{row_count - test_count:,} molecules to train on and {test_count:,} to test on{split}."


@st.cache_data(max_entries=64, show_spinner="Splitting the data")
def _check_plan(summary_key: str, plan_record: dict[str, Any], _summary: DatasetSummary) -> _PlanPreview:
    """Resolve a plan and apply its split. Raise InputError if the split is invalid."""
    data = _summary.data
    plan = resolve_plan(data, Plan.from_record(plan_record))
    is_test, moved_names = choose_test_rows(data, plan)
    warnings = collect_warnings(data, plan, moved_names, metals=_summary.metals)
    return _PlanPreview(plan, int(is_test.sum()), describe_grouping(data, plan), warnings)
