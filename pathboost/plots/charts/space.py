"""Charts of chemical space: the component map, the loadings, and the sizes of the clusters."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
import plotly.graph_objects as go
from plotly.colors import sequential

from pathboost.plots.charts.common import add_molecule_points
from pathboost.plots.theme import (
    ACCENT_COLOUR,
    CATEGORY_COLOURS,
    DIVERGING_SCALE,
    GUIDE_LINE,
    MUTED_COLOUR,
    create_figure,
    escape_label,
    format_metal,
    format_path,
)
from pathboost.space.clustering import Clustering

MAX_MAP_POINTS = 20_000  # more points would overlap and slow the browser down
_CIRCLE_MARKER = {"symbol": "circle-open", "size": 15, "color": CATEGORY_COLOURS[3], "line": {"width": 2.5}}
_OVERLAY_OPTIONS = {"hoverinfo": "skip", "showlegend": False, "unselected": {"marker": {"opacity": 1}}}
_SEQUENTIAL_SCALE = sequential.Viridis[2:-1]  # without the ends, which match the dark and light backgrounds
_COLOUR_BAR = {"thickness": 10, "len": 0.7, "outlinewidth": 0}


def format_cluster_code(code: str) -> str:
    """Separate the letters of a cluster code with dots, so that "bad" does not read as a word."""
    return "·".join(code)


def plot_map(
    clustering: Clustering,
    axes: Sequence[str],
    colour_values: pd.Series,
    signed: bool = False,
    circled_rows: Sequence[int] = (),
) -> go.Figure:
    """Plot the molecules on the two components `axes`. Each point's `customdata` is its row index.

    `colour_values` has one float or category per molecule, and its name is the legend title. Floats use the
    diverging colour scale if `signed`. The molecules in `circled_rows` are circled.
    """
    points = clustering.components[list(axes)].set_axis(["x", "y"], axis=1)
    points = points.assign(code=clustering.codes, colour=colour_values)
    shown = points.sample(MAX_MAP_POINTS, random_state=0) if len(points) > MAX_MAP_POINTS else points
    names = [
        f"{clustering.data.molecules[row].name}, cluster {format_cluster_code(code)}"
        for row, code in shown["code"].items()
    ]
    shown = shown.assign(name=names)

    variance_ratios = pd.Series(clustering.model.explained_variance_ratio_, clustering.components.columns)
    x_title, y_title = (f"{axis} ({variance_ratios[axis]:.0%} of the variance)" for axis in axes)
    figure = create_figure(x_title, y_title, height=540)
    if colour_values.dtype.kind == "f":
        _add_points_on_colour_scale(figure, shown, escape_label(colour_values.name), signed)
    else:
        add_molecule_points(
            figure, shown.assign(metal=shown["colour"]), shown["x"], shown["y"], "<extra></extra>"
        )
    figure.update_traces(unselected_marker_opacity=0.75)

    x, y = points.loc[list(circled_rows), ["x", "y"]].to_numpy().T
    trace_type = figure.data[0].type  # must match, because WebGL traces cover SVG traces
    figure.add_trace(
        {"type": trace_type, "x": x, "y": y, "mode": "markers", "marker": _CIRCLE_MARKER} | _OVERLAY_OPTIONS
    )
    for direction, axis in zip("xy", axes, strict=True):
        cuts = clustering.model.cuts_[clustering.components.columns.get_loc(axis)]
        _add_bin_boundaries(figure, direction, cuts, points[direction])
    figure.update_layout(legend={"orientation": "v", "x": 1.04, "y": 1, "yanchor": "top"}, dragmode="zoom")
    return figure.update_xaxes(showgrid=False, zeroline=False).update_yaxes(showgrid=False, zeroline=False)


def plot_loadings(loadings: pd.DataFrame, max_count: int = 25) -> go.Figure:
    """Plot the correlations with each component of the `max_count` most correlated descriptors."""
    shown = loadings.loc[loadings.abs().max(axis=1).nlargest(max_count).index]
    shown = shown.iloc[np.argsort(shown.abs().to_numpy().argmax(axis=1), kind="stable")]
    figure = create_figure(height=70 + 23 * len(shown))
    figure.add_heatmap(
        z=shown.to_numpy(),
        x=shown.columns,
        y=[escape_label(format_path(name)) for name in shown.index],
        zmin=-1,
        zmax=1,
        colorscale=DIVERGING_SCALE,
        colorbar=_COLOUR_BAR | {"title": "correlation"},
        texttemplate="%{z:.2f}" if shown.shape[1] <= 10 else None,
        textfont={"color": "#111", "size": 12},
        xgap=2,
        ygap=2,
        hovertemplate="%{y} with %{x}: %{z:.2f}<extra></extra>",
    )
    return figure.update_xaxes(side="top").update_yaxes(autorange="reversed", type="category", showgrid=False)


def plot_group_balance(groups: pd.Series, weights: np.ndarray) -> go.Figure:
    """Plot each group's fraction of the molecules, without and with `weights`."""
    unweighted = groups.value_counts(normalize=True)
    weighted = pd.Series(weights / weights.sum(), groups.index).groupby(groups).sum()[unweighted.index]
    figure = create_figure("", "Share of the set", height=320)
    labels = [format_metal(label) for label in unweighted.index]
    figure.add_bar(x=labels, y=unweighted, name="As it is", marker_color=MUTED_COLOUR)
    figure.add_bar(x=labels, y=weighted, name="With the weights", marker_color=ACCENT_COLOUR)
    return figure.update_yaxes(tickformat=".0%", hoverformat=".1%").update_xaxes(type="category")


def plot_cluster_sizes(codes: pd.Series, max_count: int = 300) -> go.Figure:
    """Plot the sizes of the `max_count` largest clusters, with a line at the mean size."""
    sizes = codes.value_counts()
    figure = create_figure("Cluster", "Molecules", height=320)
    figure.add_bar(
        x=sizes.index[:max_count].map(format_cluster_code),
        y=sizes[:max_count],
        marker_color=ACCENT_COLOUR,
        hovertemplate="%{x}: %{y:,}<extra></extra>",
    )
    figure.add_hline(
        sizes.mean(), line=GUIDE_LINE, annotation_text="an even set", annotation_font_color=MUTED_COLOUR
    )
    return figure.update_xaxes(type="category")


def _add_points_on_colour_scale(figure: go.Figure, points: pd.DataFrame, title: str, signed: bool) -> None:
    """Add `points` coloured by their numeric "colour" column. Missing values are off the scale."""
    known = points[points["colour"].notna()]
    unknown = points[points["colour"].isna()]
    add_molecule_points(figure, unknown.assign(metal=""), unknown["x"], unknown["y"], "<extra></extra>")
    if known.empty:
        return
    hover_template = f"{title}: %{{marker.color:.3g}}<extra></extra>"
    add_molecule_points(figure, known.assign(metal=""), known["x"], known["y"], hover_template)
    # Clip the scale to the 2nd and 98th percentiles, so that outliers do not compress it.
    low, high = known["colour"].quantile([0.02, 0.98])
    limit = max(-low, high)
    figure.data[-1].marker.update(
        color=known["colour"],
        colorscale=DIVERGING_SCALE if signed else _SEQUENTIAL_SCALE,
        cmin=-limit if signed else low,
        cmax=limit if signed else high,
        colorbar=_COLOUR_BAR | {"title": {"text": title, "side": "right"}, "x": 1.04},
        line={"color": MUTED_COLOUR, "width": 0.5 * signed},
    )


def _add_bin_boundaries(figure: go.Figure, direction: str, cuts: np.ndarray, values: pd.Series) -> None:
    """Add dashed lines at `cuts` on the axis `direction` ("x" or "y"), and a letter for each bin."""
    cross_axis = "y" if direction == "x" else "x"
    reference = {f"{cross_axis}ref": "paper"}
    anchor = {"yanchor": "bottom"} if direction == "x" else {"xanchor": "left"}
    for cut in cuts:
        endpoints = {f"{direction}0": cut, f"{direction}1": cut, f"{cross_axis}0": 0, f"{cross_axis}1": 1}
        figure.add_shape(type="line", line=GUIDE_LINE, layer="below", **endpoints, **reference)
    bin_edges = np.r_[min(values.min(), cuts[0]), cuts, max(values.max(), cuts[-1])]
    for index, bin_centre in enumerate((bin_edges[1:] + bin_edges[:-1]) / 2):
        position = {direction: bin_centre, cross_axis: 1} | reference | anchor
        letter = chr(ord("a") + index)
        figure.add_annotation(text=f"<b>{letter}</b>", showarrow=False, font_color=MUTED_COLOUR, **position)
