"""Charts of one step of the classic learner: its count matrix, gains, stump and candidate tree."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from pathboost.boosting.anchored.trace import Step
from pathboost.plots.charts.common import get_sign_colours, plot_path_bars
from pathboost.plots.theme import ACCENT_COLOUR, MUTED_COLOUR, SELECTED_COLOUR, create_figure, format_path

_RESIDUAL_TITLE = "Residual / eV"
_HEIGHT = 420
_STATUS_COLOURS = {"chosen": SELECTED_COLOUR, "new": "#a87b00", "used": ACCENT_COLOUR, "waiting": "#737b85"}
_COUNT_SCALE = [[0, "rgba(138,146,156,0.08)"], [0.1, "rgba(18,137,126,0.22)"], [1, "rgba(18,137,126,0.7)"]]


def plot_count_matrix(step: Step, names: Sequence[str], revealed: bool) -> go.Figure:
    """Plot each molecule's candidate counts beside its residual. `revealed` outlines the selected column."""
    counts = step.counts
    row_names = list(names)
    figure = create_figure(height=_HEIGHT)
    figure.add_heatmap(
        z=counts.to_numpy(),
        x=[format_path(path) for path in counts],
        y=row_names,
        zmin=0,
        zmax=8,
        colorscale=_COUNT_SCALE,
        showscale=False,
        xgap=2,
        ygap=2,
        hovertemplate="%{y} has %{z} × %{x}<extra></extra>",
    )
    # A separate text trace follows the theme. Heatmap text would contrast with the translucent cells instead.
    row_indices, column_indices = np.nonzero(counts.to_numpy())
    figure.add_scatter(
        x=[format_path(path) for path in counts.columns[column_indices]],
        y=[row_names[row] for row in row_indices],
        text=[str(count) for count in counts.to_numpy()[row_indices, column_indices]],
        mode="text",
        textfont_size=14,
        hoverinfo="skip",
    )
    figure.add_bar(
        x=step.residuals,
        y=row_names,
        xaxis="x2",
        orientation="h",
        marker_color=get_sign_colours(step.residuals),
        text=[f"{residual:+.2f}" for residual in step.residuals],
        textposition="outside",
        cliponaxis=False,
        constraintext="none",
        hoverinfo="skip",
    )
    if revealed:
        column = counts.columns.get_loc(step.path)
        rectangle = {"x0": column - 0.5, "x1": column + 0.5, "y0": -0.5, "y1": len(row_names) - 0.5}
        figure.add_shape(type="rect", line={"color": SELECTED_COLOUR, "width": 3}, **rectangle)
    residual_limit = 2.2 * np.abs(step.residuals).max()
    count_range = [-0.55, max(counts.shape[1], 6) - 0.45]
    tick_angle = -90 if counts.shape[1] > 4 else 0
    figure.update_layout(
        xaxis={"domain": [0, 0.68], "tickangle": tick_angle, "dtick": 1, "range": count_range},
        xaxis2={"domain": [0.7, 1], "range": [-residual_limit, residual_limit], "title": _RESIDUAL_TITLE},
        xaxis2_showticklabels=False,
        yaxis={"range": [len(row_names) - 0.4, -0.6], "fixedrange": True, "showgrid": False},
        showlegend=False,
    )
    return figure.update_xaxes(side="top", fixedrange=True, showgrid=False)


def plot_gains(step: Step) -> go.Figure:
    """Plot the gain of each candidate path in descending order, with the selected path highlighted."""
    gains = step.gains[step.gains.round(9).sort_values(ascending=False, kind="stable").index]
    colours = [SELECTED_COLOUR if path == step.path else ACCENT_COLOUR for path in gains.index]
    axis_title = "Gain, before shrinking / eV²"
    figure = plot_path_bars(gains.index.to_series(), gains, axis_title, colours)
    figure.update_traces(text=[f"{gain:.3f}" for gain in gains], textposition="outside", cliponaxis=False)
    figure.update_xaxes(range=[0, 1.2 * gains.max()]).update_yaxes(dtick=1)
    return figure.update_layout(height=min(_HEIGHT, 110 + 40 * len(gains)))


def plot_stump(step: Step, names: Sequence[str]) -> go.Figure:
    """Plot the fitted stump and the residuals of `step.metal` against the selected path's count."""
    has_metal = step.counts[step.metal].to_numpy() > 0
    counts = step.counts[step.path].to_numpy()[has_metal]
    residuals = step.residuals[has_metal]
    figure = create_figure(f"Count of {format_path(step.path)}", _RESIDUAL_TITLE, height=330)
    low = counts.min() - 0.6
    high = counts.max() + 0.6
    threshold = (low + high) / 2 if step.forced else step.threshold
    figure.add_scatter(
        x=[low, threshold, threshold, high],
        y=[step.left, step.left, step.right, step.right],
        text=[f"{step.left:+.2f}", "", "", "" if step.forced else f"{step.right:+.2f}"],
        textposition=["top right", "top center", "top center", "top left"],
        textfont={"color": SELECTED_COLOUR, "size": 14},
        mode="lines+text",
        line={"color": SELECTED_COLOUR, "width": 3},
        hoverinfo="skip",
    )
    figure.add_scatter(
        x=counts,
        y=residuals,
        mode="markers",
        marker={"color": get_sign_colours(residuals), "size": 13, "opacity": 0.85},
        text=np.array(names)[has_metal],
        hovertemplate="%{text}: %{y:+.2f}<extra></extra>",
    )
    return figure.update_xaxes(dtick=1).update_layout(showlegend=False)


def plot_candidate_tree(steps: Sequence[Step]) -> go.Figure:
    """Plot the prefix tree of candidate paths after the last of `steps`, coloured by each path's status."""
    last_step = steps[-1]
    paths = sorted([*last_step.counts, *last_step.new_paths], key=lambda path: path.split("-"))
    parents = {path: path.rpartition("-")[0] for path in paths}
    leaves = [path for path in paths if path not in parents.values()]
    # A node is at x = its depth, and y = the mean index of the leaves below it.
    positions = pd.DataFrame({"x": [path.count("-") for path in paths]}, paths)
    positions["y"] = [
        np.mean([i for i, leaf in enumerate(leaves) if f"{leaf}-".startswith(f"{path}-")]) for path in paths
    ]

    figure = create_figure(height=330)
    # The label "" gives a row of NaN, which breaks the line after each edge.
    edges = pd.concat([positions.reindex([parent, path, ""]) for path, parent in parents.items() if parent])
    line = {"color": MUTED_COLOUR, "width": 1.5}
    figure.add_scatter(**edges, mode="lines", line=line, hoverinfo="skip", showlegend=False)
    status_by_path = dict.fromkeys(paths, "waiting") | {step.path: "used" for step in steps}
    status_by_path |= dict.fromkeys(last_step.new_paths, "new")
    status_by_path[last_step.path] = "chosen"
    for status, colour in _STATUS_COLOURS.items():
        nodes = positions.loc[[path for path in paths if status_by_path[path] == status]]
        figure.add_scatter(
            **nodes,
            name=status,
            mode="markers+text",
            marker={"color": colour, "size": 24},
            text=[path.rpartition("-")[2] for path in nodes.index],
            textfont={"color": "white", "size": 12},
            hovertext=[format_path(path) for path in nodes.index],
            hoverinfo="text",
        )
    figure.update_xaxes(visible=False, range=[-0.3, 3.3], fixedrange=True)
    return figure.update_yaxes(visible=False, range=[len(leaves) - 0.4, -0.6], fixedrange=True)
