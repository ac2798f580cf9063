"""The content of a lesson step: a text summary, the molecule drawings, and the charts of the five stages."""

import streamlit as st

from pathboost.dashboard import state
from pathboost.dashboard.explain.drawings import Card, show_drawings
from pathboost.dashboard.widgets import is_dark_theme, show_chart
from pathboost.plots.charts.importance import plot_ranking
from pathboost.plots.charts.teaching import plot_candidate_tree, plot_count_matrix, plot_gains, plot_stump
from pathboost.plots.drawing import draw_molecule
from pathboost.plots.theme import format_path
from pathboost.simulation.lesson import MAX_LENGTH, Lesson

_STAGES = {
    "Count": "A **path** is a walk along bonds from the metal, such as Ni–C. Count each in every complex.",
    "Score": "A **residual** is the gap less its prediction. Find the path whose count explains them best.",
    "Fit": "A **stump** is a rule with one cut: add this below a certain count, and that above it.",
    "Grow": "Only a chosen path is extended by an atom, so the search stays small.",
    "Credit": "The error that the step removes is the path's **importance**. Then go round again.",
}


def show_introduction(lesson: Lesson) -> None:
    with st.container(border=True):
        st.markdown(
            "**Can we tell a complex's HOMO–LUMO gap from its drawing?** Here are ten, with their computed "
            f"gaps. PathBoost starts by predicting the mean, {lesson.gaps.mean():.2f} eV, for all of them, which "
            f"leaves a squared error of {lesson.compute_squared_error(0):.2f} eV². Each step then makes one small "
            "correction. Press **Next** to watch."
        )
    show_molecules(lesson, 0, revealed=False)
    st.subheader("Every step has five stages", anchor=False)
    with st.grid(len(_STAGES), min_column_width=170, border=True):
        for index, (title, text) in enumerate(_STAGES.items(), 1):
            st.markdown(f"**{index} · {title}**\n\n{text}")


def show_step_summary(lesson: Lesson, step_number: int) -> None:
    """Describe the path selected at `step_number`, its stump, and the decrease in squared error."""
    step = lesson.steps[step_number - 1]
    path = format_path(step.path)
    ties = [
        format_path(tied_path) for tied_path in lesson.find_best_paths(step_number) if tied_path != step.path
    ]
    if step.forced:
        summary = (
            f"**Step {step_number}: the bare metal, {path}.** Each metal's first step is not a contest. It moves the "
            f"predictions for its complexes to their own mean, by {step.left:+.2f} eV."
        )
    else:
        summary = (
            f"**Step {step_number}: {path} has the largest gain.** {step.metal} complexes with a count of "
            f"{int(step.threshold) + 1} or more get {step.right:+.2f} eV, and the other {step.metal} "
            f"complexes {step.left:+.2f} eV."
        )
        if ties:
            summary += f" It ties with {', '.join(ties)}, so this step earns it no relative importance."
    before = lesson.compute_squared_error(step_number - 1)
    after = lesson.compute_squared_error(step_number)
    with st.container(border=True, key="story"):
        st.markdown(f"{summary} The squared error falls from {before:.2f} to **{after:.2f} eV²**.")


def show_molecules(lesson: Lesson, step_number: int, revealed: bool) -> None:
    """Draw the molecules. If `revealed`, highlight the step's path, coloured by the change in prediction."""
    step = lesson.steps[step_number - 1]
    cards = []
    before = lesson.get_predictions(max(step_number - 1, 0))
    after = lesson.get_predictions(step_number)
    for row, (name, molecule) in enumerate(zip(lesson.names, lesson.molecules, strict=True)):
        change = after[row] - before[row] if revealed else 0
        highlights = [(atoms, change) for atoms in lesson.model.locate(step.path, molecule)] if change else []
        limit = max(abs(step.left), abs(step.right))
        svg = draw_molecule(
            molecule, paths=highlights, limit=limit, size=(190, 135), dark=is_dark_theme(), legend=None
        )
        predicted = f"{before[row]:.2f} → {after[row]:.2f}" if change else f"{before[row]:.2f}"
        cards.append(Card(svg, name, f"{name} · {lesson.gaps[row]:.1f} eV", f"predicted {predicted}"))
    # One row per metal, even on a projector's narrow screen.
    with st.grid(5, min_column_width=185, gap=None):
        for row, card in enumerate(cards):
            show_drawings([card], f"lesson-{row}")
    if revealed:
        st.caption(
            f"{format_path(step.path)} is lit orange where this step raises the prediction, "
            "and blue where it lowers it."
        )


def show_stages(lesson: Lesson, step_number: int, revealed: bool) -> None:
    """Show one chart per stage of the step. Unless `revealed`, show only the count matrix."""
    step = lesson.steps[step_number - 1]
    # The charts stack before they are too narrow for their labels.
    grid = st.grid(2, min_column_width=470, gap="medium")
    left, right = grid.container(), grid.container()
    with left:
        _show_stage_heading(
            "Count", "One column per candidate path. A residual is the gap less its prediction so far."
        )
        show_chart(plot_count_matrix(step, lesson.names, revealed), "count matrix")
    with right:
        _show_stage_heading(
            "Score", "Every candidate tries every cut. After the bare metals, the largest gain wins."
        )
        if not revealed:
            st.info("The gains stay hidden until the class has guessed.", icon=":material/visibility_off:")
            return
        show_chart(plot_gains(step), "gains")
    _show_gain_formula(lesson, step_number)
    grid = st.grid(3, min_column_width=270, gap="medium")
    first, second, third = (grid.container() for _ in range(3))
    with first:
        shrinkage_caption = (
            f"The mean residual on each side of the cut, times the rate, {lesson.learning_rate:g}."
        )
        forced_caption = "A bare metal has nothing to cut, so it takes the whole mean residual."
        _show_stage_heading("Fit", forced_caption if step.forced else shrinkage_caption)
        show_chart(plot_stump(step, lesson.names), "stump")
    with second:
        new_paths = ", ".join(map(format_path, step.new_paths))
        no_extension_caption = (
            f"No new columns: the path was chosen before, or has no extension of up to {MAX_LENGTH} atoms."
        )
        _show_stage_heading(
            "Grow", f"New columns for the next step: {new_paths}." if new_paths else no_extension_caption
        )
        show_chart(plot_candidate_tree(lesson.steps[:step_number]), "path tree")
    with third:
        _show_stage_heading(
            "Credit", "Absolute: the error that a path removed. Relative: its margin over the runner-up."
        )
        show_chart(plot_ranking(lesson.compute_importance(step_number), step.path), "importance so far")


def _show_gain_formula(lesson: Lesson, step_number: int) -> None:
    """Show the formula for the gain, and evaluate it for the path selected at `step_number`."""
    step = lesson.steps[step_number - 1]
    terms = " + ".join(
        f"{len(side)} × ({side.mean():+.3f})²".replace("-", "−")
        for side in lesson.split_residuals(step_number)
    )
    rate = lesson.learning_rate
    if step.forced or rate == 1:
        shrinking = "This step adds the whole correction, so it removes all of that."
    else:
        shrinking = (
            f"The step adds only {rate:g} of the stump, so it removes 1 − (1 − {rate:g})² = "
            f"{rate * (2 - rate):.0%} of that, or {step.absolute:.3f} eV²."
        )
    with st.container(border=True):
        st.markdown(
            "**Gain = *n*₁ × *r*₁² + *n*₂ × *r*₂²**, where *n*₁ and *n*₂ count the metal's complexes below and above "
            "the cut, and *r*₁ and *r*₂ are their mean residuals. It is measured **before shrinking**.\n\n"
            f"For {format_path(step.path)}: {terms} = **{step.gains[step.path]:.3f} eV²**. {shrinking}"
        )


def show_conclusion() -> None:
    with st.container(border=True):
        st.markdown(
            "**When should it stop?** The error on these ten would go on falling, until the model had learned "
            "them by heart. So PathBoost watches the error on complexes that it holds out (cross-validation), "
            "and stops where that is lowest: the stopping step. This lesson shows the *classic* recipe. "
            "The default, *enriched*, adds up steps in the same way, from more kinds of term, and "
            "ends by blending in many small terms if they lower that error."
        )
        state.show_page_link("simulation_lab", "See it stop, in the Simulation lab")


def _show_stage_heading(title: str, text: str) -> None:
    st.subheader(f"{list(_STAGES).index(title) + 1} · {title}", anchor=False)
    st.caption(text)
