"""The overview of a data set: its size, metals, target distribution, warnings and problems."""

from collections import Counter

import numpy as np
import streamlit as st

from pathboost.dashboard.data.summary import DatasetSummary
from pathboost.dashboard.periodic_table import choose_metal
from pathboost.dashboard.widgets import escape_markdown, show_chart, show_error, show_problem_table
from pathboost.molecules.chemistry.charges import CHARGE_CONFLICT_PREFIX
from pathboost.molecules.diagnostics import ProblemKind, format_list
from pathboost.plots.charts.distribution import plot_target_distribution
from pathboost.study.scale import format_count

_MAX_NOTICES = 4


def show_overview(summary: DatasetSummary, axis_title: str) -> np.ndarray:
    """Show the overview, and return the row indices of the metal that the user selected, or of all rows."""
    errors = [problem for problem in summary.data.problems if problem.severity == "error"]
    if summary.target_error:
        show_error(summary.target_error)
    with st.grid(5, min_column_width=110):
        st.metric("Molecules", f"{len(summary.data):,}", help="Those that were read and have a target value.")
        st.metric("Left out", f"{len(errors):,}", help="Each is listed under Problems, with the reason.")
        st.metric("Metals", len(summary.rows_by_metal))
        st.metric("Median atoms", f"{summary.median_atom_count:.0f}")
        st.metric("With 3D geometry", f"{summary.geometry_count:,}")
    if errors:
        first_error = escape_markdown(str(errors[0]).removesuffix("."))
        pointer = f" The Problems tab lists all {len(errors):,}." if len(errors) > 1 else ""
        st.warning(f"Left out: {first_error}.{pointer}", icon=":material/block:")

    _show_reading_notices(summary)

    rows = np.arange(len(summary.data))
    columns = st.columns(2 if summary.rows_by_metal else 1, gap="large")
    if summary.rows_by_metal:
        with columns[0]:
            st.subheader("Metals", anchor=False)
            if metal := choose_metal(
                {symbol: len(indices) for symbol, indices in summary.rows_by_metal.items()}
            ):
                st.caption(f"Showing {metal} only: click it again for all.")
                rows = np.array(summary.rows_by_metal[metal])
            else:
                st.caption("Click a metal to see it alone.")
    if summary.observed is not None:
        with columns[-1]:
            st.subheader("Target", anchor=False)
            figure = plot_target_distribution(
                summary.observed[rows], summary.metals[rows], axis_title, censoring=summary.censoring[rows]
            )
            show_chart(figure, "target")
    if summary.warnings:
        columns[0].warning("\n\n".join(map(escape_markdown, summary.warnings)), icon=":material/warning:")
    return rows


def _show_reading_notices(summary: DatasetSummary) -> None:
    """Show the warnings about whole files, and the number of rows with a doubtful charge."""
    warnings = [problem for problem in summary.data.problems if problem.severity == "warning"]
    notices = [
        str(problem)
        for problem in warnings
        if problem.position is None and problem.kind is not ProblemKind.MISSING_METAL
    ]
    if metal := summary.data.reading.get("metal") or (summary.data.roles.metal and "each row's metal"):
        notices.insert(0, f"The ligands are bound to {metal}. The Donors tab shows through which atoms")
    if notices:
        lines = [f"{escape_markdown(notice)}." for notice in notices[:_MAX_NOTICES]]
        if len(notices) > _MAX_NOTICES:
            lines.append(f"The Problems tab lists {len(notices) - _MAX_NOTICES:,} more.")
        st.info("  \n".join(lines), icon=":material/info:")
    lines = []
    if conflicts := [problem for problem in warnings if problem.kind is ProblemKind.CHARGE_CONFLICT]:
        row_count = format_count(len({problem.position for problem in conflicts}), "row")
        example = f"{conflicts[0].name or conflicts[0].row}: {conflicts[0].cause.removeprefix(CHARGE_CONFLICT_PREFIX)}"
        lines.append(f"**Conflicting charges in {row_count}.** For example, {escape_markdown(example)}.")
    # The cause of such a problem starts with the oxidation state.
    states = Counter(each.cause.split()[0] for each in warnings if each.kind is ProblemKind.OXIDATION_STATE)
    if states:
        counts = format_list([f"{label} in {count:,}" for label, count in states.most_common()])
        lines.append(
            f"**An unusual oxidation state in {format_count(states.total(), 'row')}:** {escape_markdown(counts)}. "
            "A charge may be missing or wrong."
        )
    if lines:
        st.warning("  \n".join(lines) + " The Problems tab lists the rows.", icon=":material/bolt:")


def show_problems(summary: DatasetSummary) -> None:
    """Show the errors and warnings from reading the data set."""
    if summary.problems.empty:
        st.success("Every row was read, and nothing needed a remark.", icon=":material/check_circle:")
        return
    st.caption("An error is a row that was left out. A warning is a remark about something that was kept.")
    show_problem_table(summary.problems)
