"""The step controls of the lesson, and the quiz in which students guess the next path."""

import streamlit as st

from pathboost.plots.theme import format_path
from pathboost.simulation.lesson import STEP_COUNT, Lesson, prepare_lesson


def show_controls() -> tuple[Lesson, int, bool]:
    """Return the lesson, the current step number, and whether that step starts with a quiz."""
    with st.container(horizontal=True, vertical_alignment="center", gap="medium"):
        buttons = st.container(horizontal=True, width="content")
        step_number = st.slider(
            "Step", 0, STEP_COUNT, key="step", bind="query-params", label_visibility="collapsed"
        )
        buttons.button(
            "Back", icon=":material/arrow_back:", disabled=step_number == 0, on_click=_change_step, args=[-1]
        )
        buttons.button(
            "Next",
            icon=":material/arrow_forward:",
            type="primary",
            disabled=step_number == STEP_COUNT,
            on_click=_change_step,
            args=[1],
        )
        is_quiz_enabled = st.toggle("Let the class guess", key="guess", bind="query-params")
        with st.popover("Learning rate"):
            rate = st.radio(
                "The share of each stump that is added",
                [0.3, 0.5, 1.0],
                1,
                captions=[
                    "The Classic recipe's default",
                    "Livelier, for a short lesson",
                    "No shrinking at all",
                ],
                key="rate",
                bind="query-params",
            )
    lesson = _get_lesson(rate)
    return (
        lesson,
        step_number,
        is_quiz_enabled and step_number > 0 and not lesson.steps[step_number - 1].forced,
    )


def show_quiz(lesson: Lesson, step_number: int) -> bool:
    """Ask which path is selected at `step_number`, and return whether a guess has been made."""
    step = lesson.steps[step_number - 1]
    with st.container(border=True):
        st.markdown(
            f"**Step {step_number}: which path comes next?** Look for a column whose counts best part the orange "
            "residuals from the blue ones, among the complexes of one metal."
        )
        options = [path for path in step.counts if "-" in path]
        key = f"guess-{step_number}-{lesson.learning_rate}"
        guess = st.pills(
            "Your guess", options, format_func=format_path, key=key, label_visibility="collapsed"
        )
        if guess is None:
            return False
        gain = step.gains[guess]
        best_gain = step.gains[step.path]
        selected_path = format_path(step.path)
        if guess == step.path:
            st.success(f"Right: {selected_path} has the largest gain, {best_gain:.3f}.")
        elif guess in lesson.find_best_paths(step_number):
            st.success(
                f"Right: {format_path(guess)} ties for the largest gain. PathBoost happens to take {selected_path}."
            )
        else:
            st.info(
                f"Not this time: {format_path(guess)} gains {gain:.3f}, and {selected_path} gains {best_gain:.3f}."
            )
    return True


def _change_step(offset: int) -> None:
    st.session_state["step"] = min(max(st.session_state["step"] + offset, 0), STEP_COUNT)


@st.cache_resource(max_entries=3, show_spinner="Preparing the lesson")
def _get_lesson(rate: float) -> Lesson:
    return prepare_lesson(rate)
