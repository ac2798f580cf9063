"""The figures and tables of a simulation, while it runs and afterwards."""

import pandas as pd
import streamlit as st

from pathboost.dashboard.simulation.setup import Simulation
from pathboost.dashboard.widgets import escape_markdown, show_chart, show_table
from pathboost.plots.charts.simulation import plot_recovery, plot_stopping_steps, plot_test_error
from pathboost.plots.theme import format_path
from pathboost.simulation.summary import Results
from pathboost.study.scale import format_count

# Column of `Results.overview()` -> (label, format, help text).
_MEASURES = {
    "m_stop": ("Stopping step", "{:,.0f}", "Where cross-validation stopped. The paper calls it m_stop."),
    "paths": ("Paths selected", "{:.1f}", "How many different paths the steps select."),
    "precision": ("Precision", "{:.0%}", "The share of the selected paths that were planted."),
    "recall": ("Recall", "{:.0%}", "The share of the planted paths that were selected."),
    "test_mse": (
        "Test MSE",
        "{:.3f}",
        "The mean squared error on new molecules. The noise variance is its floor.",
    ),
}
_MAX_EQUATION_TERMS = 6


def show_results(simulation: Simulation) -> None:
    """Show the true model, mean scores, four charts and the per-path table of a simulation."""
    results = simulation.results
    design = results.design
    fits = results.fits
    curves = results.curves()
    st.subheader(escape_markdown(simulation.title), anchor=False)
    st.markdown(_format_equation(design.truth))
    _show_mean_scores(results)
    st.caption(
        "A path is **selected** when a step adds a term that lies mainly on it: M–N–C selects Ni–N–C and Pt–N–C. "
        "Enriched also blends in many small terms at the end. They select nothing, but count in the importance "
        f"and the test error. {simulation.settings.describe_run()}"
    )
    panels = {
        "Precision: how much of what it selects is true?": plot_recovery(curves, fits, "precision"),
        "Recall: how much of the truth has it found?": plot_recovery(curves, fits, "recall"),
        "Test error against the noise": plot_test_error(fits),
        "Where it stops": plot_stopping_steps(fits),
    }
    with st.grid(2, min_column_width=380):
        for question, figure in panels.items():
            with st.container(gap=None):
                st.markdown(f"**{question}**")
                show_chart(figure, question.partition(":")[0])
    st.caption(
        "A line is the mean over the replications, a band their range, and a diamond the mean stopping step."
    )
    _show_path_table(results)
    with st.expander("Every replication"):
        labels = {"recipe": "Recipe", "noise": "Noise variance", "replication": "Replication"}
        labels |= {measure: label for measure, (label, _, _) in _MEASURES.items()}
        labels |= {f"significant_{name}": f"Significant paths: {name}" for name in ("precision", "recall")}
        show_table(fits, "replications", column_config=labels)


def _format_equation(truth: pd.DataFrame) -> str:
    """Return the true model as a Markdown equation."""
    terms = [
        f"{value:.2f} × **{escape_markdown(format_path(path))}**"
        for path, value in truth["coefficient"].items()
    ]
    omitted = (
        [format_count(len(terms) - _MAX_EQUATION_TERMS, "more path")]
        if len(terms) > _MAX_EQUATION_TERMS
        else []
    )
    return "Target = " + " + ".join([*terms[:_MAX_EQUATION_TERMS], *omitted, "noise"]).replace("+ -", "− ")


def _show_mean_scores(results: Results) -> None:
    """Show each recipe's mean scores at the first noise level."""
    design = results.design
    overview = results.overview()
    for _, row in overview[overview["noise"] == design.noise[0]].iterrows():
        with st.container(border=True, gap=None):
            with st.grid(len(_MEASURES) + 1, min_column_width=110):
                st.metric("Recipe", row["recipe"].capitalize())
                for measure, (label, number_format, help_text) in _MEASURES.items():
                    st.metric(label, number_format.format(row[measure]), help=help_text)
            st.caption(
                f"Means of {format_count(row['replications'], 'replication')}, "
                f"on {len(design.molecules):,} molecules with a noise variance of {design.noise[0]:g}. "
                f"Counting only the paths with a significant effect, precision is "
                f"**{row['significant_precision']:.0%}** and recall **{row['significant_recall']:.0%}**."
            )


def _show_path_table(results: Results) -> None:
    st.subheader("What each path is credited with", anchor=False)
    st.caption(
        "The planted paths come first. A path that is not planted gains credit if it leads to one that is."
    )
    paths = results.paths()
    column = st.column_config
    columns = {
        "path": column.TextColumn("Path", width="medium"),
        "recipe": column.TextColumn("Recipe"),
        "true": column.CheckboxColumn("Planted"),
        "coefficient": column.NumberColumn("Coefficient", format="%.2f"),
        "selected": column.NumberColumn(
            "Selected in", format="percent", step=0.01, help="Of the replications."
        ),
        "significant": column.NumberColumn(
            "Significant in", format="percent", step=0.01, help="As on the Path importance page."
        ),
        "updates": column.NumberColumn("Steps", format="%.1f", help="The mean number that select the path."),
        "updates_sd": column.NumberColumn("± steps", format="%.1f", help="The standard deviation."),
        "importance": column.ProgressColumn("Importance", format="%.1f", min_value=0, max_value=100),
        "importance_sd": column.NumberColumn("± importance", format="%.1f", help="The standard deviation."),
    }
    sorted_paths = paths.sort_values(["true", "importance"], ascending=False).assign(
        path=paths["path"].map(format_path)
    )
    show_table(sorted_paths, "paths in the simulation", column_config=columns, placeholder="")
