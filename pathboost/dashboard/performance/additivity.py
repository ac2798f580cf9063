"""The comparison of an additive run with a `trees` reference run on the same split."""

import streamlit as st

from pathboost.dashboard import state
from pathboost.dashboard.score_formatting import format_score
from pathboost.dashboard.train.launch import get_job_name, start_reference_training
from pathboost.dashboard.train.status import show_training_status
from pathboost.dashboard.widgets import escape_markdown
from pathboost.dashboard.workspace import RunRecord
from pathboost.study.metrics import compute_paired_difference
from pathboost.study.run import Run


def show_additivity_cost(record: RunRecord, run: Run) -> None:
    """Show how much worse `run` scores than its reference run, or a button that trains the reference."""
    if not run.plan.recipe.additive or not run.evaluation.is_held_out:
        return
    st.subheader("What does staying additive cost?", anchor=False)
    if show_training_status(get_job_name(record.id)):
        return
    reference_record = next(
        (other for other in state.list_runs() if other.reference_for_id == record.id), None
    )
    if reference_record is None:
        st.caption(
            "This model is a plain sum of terms. Trees may also combine them, which is harder to read."
        )
        st.button("Train trees on the same split", on_click=start_reference_training, args=[record, run])
        return
    reference_run = state.open_run(reference_record)
    if not reference_run.evaluation.is_held_out:
        name = escape_markdown(reference_record.name)
        st.caption(f"The trees were stopped before they were scored. To try again, delete the run {name}.")
        return
    score_name = next(iter(record.scores))

    def format_value(value: float) -> str:
        return escape_markdown(format_score(score_name, value, run.unit))

    difference, margin = compute_paired_difference(run, reference_run)
    if abs(difference) <= margin:
        conclusion = "Nothing that these molecules can measure."
    elif difference < 0:
        conclusion = "Nothing: the additive model is the better one."
    else:
        conclusion = (
            f"{format_value(difference)} of {score_name if score_name.isupper() else score_name.lower()}."
        )
    st.markdown(
        f"**{conclusion}** On the same held-out molecules, {score_name} is {format_value(record.scores[score_name])} "
        f"for this model and {format_value(reference_record.scores[score_name])} for trees."
    )
    caveat = " They were stopped early, and may do better." if reference_run.model.stopped_ else ""
    st.caption(
        f"The difference is uncertain by ±{format_value(margin)} (95%). "
        f"The trees are kept as the run {escape_markdown(reference_record.name)}.{caveat}"
    )
