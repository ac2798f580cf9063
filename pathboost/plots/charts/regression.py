"""Charts of a regressor's performance, and of scores by metal.

`rows` is a subset of `Run.predictions`, and `thins` is passed to `add_molecule_points`.
"""

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from pathboost.plots.charts.common import add_molecule_points, get_sign_colours, plot_path_bars
from pathboost.plots.theme import (
    GUIDE_LINE,
    MUTED_COLOUR,
    TRANSPARENT,
    append_unit,
    create_figure,
    format_metal,
    get_metal_colour,
)
from pathboost.study.metrics import get_errors


def plot_parity(
    rows: pd.DataFrame, axis_title: str, *, is_log: bool = False, thins: bool = False
) -> go.Figure:
    """Plot observed against predicted values, coloured by metal. A triangle points to the allowed side of a bound."""
    figure = create_figure(f"Predicted {axis_title}", f"Observed {axis_title}", height=470)
    hover_template = "predicted %{x:.4g}<br>observed {relation}%{y:.4g}"
    add_molecule_points(
        figure, rows, rows["prediction"], rows["observed"], hover_template, thins=thins and not is_log
    )
    values = rows[["observed", "prediction"]].to_numpy()
    low = values.min()
    high = values.max()
    if is_log:
        figure.update_xaxes(type="log", dtick=1).update_yaxes(type="log", dtick=1)
    return figure.add_shape(type="line", x0=low, y0=low, x1=high, y1=high, line=GUIDE_LINE, layer="below")


def plot_residuals(rows: pd.DataFrame, axis_title: str, unit: str = "", *, thins: bool = False) -> go.Figure:
    """Plot the error against the prediction, with a marginal histogram. A satisfied bound has no error."""
    errors = get_errors(rows)
    title = append_unit("Predicted − observed", unit)
    figure = create_figure(f"Predicted {axis_title}", title, height=470)
    add_molecule_points(
        figure, rows, rows["prediction"], errors, "predicted %{x:.4g}<br>error %{y:+.3g}", thins=thins
    )
    counts, edges = np.histogram(errors, bins=40)
    bin_centres = (edges[1:] + edges[:-1]) / 2
    figure.add_bar(
        x=counts, y=bin_centres, orientation="h", xaxis="x2", marker_color=MUTED_COLOUR, hoverinfo="skip"
    )
    figure.add_shape(type="line", x0=0, x1=1, xref="x domain", y0=0, y1=0, line=GUIDE_LINE)
    histogram_axis = {"domain": [0.88, 1], "visible": False, "fixedrange": True}
    return figure.update_layout(
        xaxis={"domain": [0, 0.87]}, xaxis2=histogram_axis, bargap=0.05, showlegend=False
    )


def plot_scores_by_metal(by_metal: pd.DataFrame, unit: str = "") -> go.Figure:
    """Plot each metal's main score against the metal-only baseline's, from `compute_scores_by_metal`."""
    score_column, baseline_column = by_metal.columns[2:4]
    figure = create_figure("", append_unit(score_column, unit))
    bar_options = {
        "x": [format_metal(metal) for metal in by_metal["metal"]],
        "customdata": by_metal["molecules"],
        "hovertemplate": "%{x}: %{y:.3g}<br>%{customdata:,} molecules",
    }
    colours = [get_metal_colour(metal) for metal in by_metal["metal"]]
    figure.add_bar(
        y=by_metal[score_column], name="PathBoost", marker_color=colours, showlegend=False, **bar_options
    )
    hollow_marker = {"color": TRANSPARENT, "line": {"color": MUTED_COLOUR, "width": 1.5}}
    figure.add_bar(
        y=by_metal[baseline_column], name="Metal-only baseline", marker=hollow_marker, **bar_options
    )
    return figure.update_layout(barmode="overlay", showlegend=True).update_xaxes(type="category")


def plot_contrast(table: pd.DataFrame, quantity: str) -> go.Figure:
    """Plot how the mean contribution of each path differs in a selection, from `compute_contrast`."""
    title = f"Selection − rest: {quantity}"
    return plot_path_bars(table["path"], table["difference"], title, get_sign_colours(table["difference"]))
