"""The Replay tab: the learning curve, the path tree and one molecule's colours, step by step."""

from functools import partial

import plotly.graph_objects as go
import streamlit as st

from pathboost.dashboard import state
from pathboost.dashboard.score_formatting import format_observed
from pathboost.dashboard.widgets import (
    is_dark_theme,
    show_chart,
    show_error,
    show_job_progress,
)
from pathboost.dashboard.workspace import RunRecord
from pathboost.plots.charts.importance import plot_path_tree
from pathboost.plots.charts.learning import plot_learning_curves
from pathboost.plots.charts.replay import ReplayFrame, plot_replay
from pathboost.plots.drawing import compute_colour_limit, draw_molecule
from pathboost.study.explainer import Explainer
from pathboost.study.replay import Replay, build_replay, get_primary_model_name
from pathboost.study.run import Run
from pathboost.study.scale import ScaleKind

_MAX_MOLECULE_OPTIONS = 200
_MAX_TREE_PATHS = 40


def show_replay(record: RunRecord, run: Run) -> None:
    """Prepare the replay of `run` in a background job, and then show it."""
    if run.data is None:
        st.info("This model came from a file, which holds no molecules to replay its training on.")
        return
    if not run.model.n_terms_:
        st.info("This model has no terms, so there is nothing to replay.")
        return
    job_name = f"replay-{record.id}"
    job = state.get_job(job_name) or state.start_job(
        job_name, lambda job: build_replay(run, job.report_progress)
    )
    if job.is_active:
        show_job_progress(job)
    elif job.result is not None:
        _show_player(job.result)
    else:
        if job.error_message:
            show_error(job.error_message)
        st.button("Prepare the replay", on_click=state.remove_job, args=[job_name])


def _show_player(replay: Replay) -> None:
    run = replay.run
    predictions = run.predictions[run.predictions["model"] == get_primary_model_name(run)]
    names = predictions.sort_values("rows", kind="stable")["name"].head(
        _MAX_MOLECULE_OPTIONS
    )  # test rows first
    chart_container = st.container()
    with st.container(horizontal=True, vertical_alignment="bottom"):
        row = st.selectbox(
            "Molecule", names.index, format_func=names.get, key=f"replay-row-{run.key}", width=260
        )
        st.caption(
            "The taller a box of the tree, the more its path and that path's extensions matter at that step."
        )
    with chart_container:
        figure = _build_figure(run.key, int(row), is_dark_theme(), replay)
        show_chart(figure, f"{run.name} replay {names[row]}", key="chart-replay")


@st.cache_resource(max_entries=16, ttl="2h", show_spinner="Colouring the molecule")
def _build_figure(run_key: str, row: int, dark: bool, _replay: Replay) -> go.Figure:
    """Animate the replay with a `row` of the run's data, which has one colour scale for all frames."""
    run = _replay.run
    assert run.data is not None
    molecule = run.data.molecules[row]
    scale = Explainer(run).scale
    explanations = _replay.explain_atoms(molecule)
    draw = partial(
        draw_molecule,
        molecule,
        limit=compute_colour_limit((molecule, {"atom_values": values}) for _, values in explanations),
        dark=dark,
        legend=scale.axis_title,
        format_value=scale.format_change,
    )
    history = run.model.history_[run.model.history_["stage"] == _replay.stage]
    observed = format_observed(run.predictions.loc[[row]])[row]
    quantity = f" in {scale.level_title}" if scale.kind is ScaleKind.LOG_ODDS else ""
    frames = []
    for index, (step, (prediction, atom_values)) in enumerate(zip(_replay.steps, explanations, strict=True)):
        paths = _replay.rank_paths(index, "absolute")["path"].head(_MAX_TREE_PATHS)
        frame = ReplayFrame(
            step,
            curves=plot_learning_curves(history, run.model.stop_metric_, run.unit, shown_step=step),
            tree=plot_path_tree(_replay.rank_paths(index, "subtree"), paths),
            drawing=draw(atom_values=atom_values),
            caption=f"Predicted {scale.format_level(prediction)}{quantity}, observed {observed} {run.unit}",
        )
        frames.append(frame)
    return plot_replay(frames)
