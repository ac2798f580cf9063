"""Traces, axes and labels that several charts share."""

from collections.abc import Sequence
from itertools import product

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from pathboost.plots.theme import (
    ACCENT_COLOUR,
    MUTED_COLOUR,
    NEGATIVE_COLOUR,
    POSITIVE_COLOUR,
    create_figure,
    escape_label,
    format_metal,
    format_path,
    get_metal_colour,
)

MAX_LABEL_LENGTH = 44
# Stops plotly from fading unselected marks until their text is illegible. It needs both states to be set.
OPAQUE_MARK = {"marker": {"opacity": 1}, "textfont": {"color": MUTED_COLOUR}}
NO_SELECTION_FADE = {"selected": OPAQUE_MARK, "unselected": OPAQUE_MARK}
_THINNING_GRID_SIZE = 100  # cells per axis, each smaller than a marker
# By `censoring`: the marker, the sign in hover labels and the suffix in the legend.
_BOUND_STYLES = {
    0: ("circle", "", ""),
    -1: ("triangle-down-open", "&lt; ", "(at most)"),
    1: ("triangle-up-open", "&gt; ", "(at least)"),
}
MAX_SVG_POINTS = 4000  # more points need WebGL, which exports as a bitmap


def format_tick(path: str, suffix: str = "") -> str:
    """Return an escaped axis label: `path`, truncated to `MAX_LABEL_LENGTH` characters, then `suffix`."""
    label = format_path(path)
    if len(label) > MAX_LABEL_LENGTH:
        label = label[: MAX_LABEL_LENGTH - 1] + "…"
    return escape_label(label + suffix)


def get_sign_colours(values: np.ndarray | pd.Series) -> list[str]:
    return [POSITIVE_COLOUR if value > 0 else NEGATIVE_COLOUR for value in values]


def build_labelled_axis(labels: Sequence[str]) -> dict[str, object]:
    """Return a reversed numeric axis with `labels[i]` at i. A category axis would merge equal labels."""
    return {
        "tickvals": list(range(len(labels))),
        "ticktext": list(labels),
        "range": [len(labels) - 0.4, -0.6],
        "automargin": True,
        "showgrid": False,
        "zeroline": False,
        "fixedrange": True,
    }


def plot_path_bars(
    paths: pd.Series, values: pd.Series, axis_title: str, colours: str | list[str] = ACCENT_COLOUR
) -> go.Figure:
    """Plot one horizontal bar per path, with the first on top."""
    figure = create_figure(axis_title, height=90 + 24 * len(paths))
    labels = [escape_label(format_path(path)) for path in paths]
    figure.add_bar(x=values, y=labels, orientation="h", marker_color=colours)
    figure.update_traces(hovertemplate="%{y}: %{x:.3g}<extra></extra>")
    return figure.update_yaxes(autorange="reversed", type="category")


def add_molecule_points(
    figure: go.Figure,
    rows: pd.DataFrame,
    x: pd.Series,
    y: pd.Series,
    hover_template: str,
    *,
    thins: bool = False,
) -> None:
    """Add one scatter trace per metal to `figure`, with the most frequent metal at the back.

    `rows` has the columns `metal` and `name`, and may have `censoring`. Bounds get traces of their own, drawn as
    triangles, and their sign replaces "{relation}" in `hover_template`. The index becomes the `customdata`.
    With `thins`, a set of over `MAX_SVG_POINTS` rows omits the points that others would cover.
    """
    is_large = len(rows) > MAX_SVG_POINTS
    metals = rows["metal"].value_counts().index
    has_metals = any(metals)
    points = rows[["metal", "name"]].assign(x=x.to_numpy(), y=y.to_numpy(), side=rows.get("censoring", 0))
    if thins and is_large:
        points = points[_select_distinct_points(x, y)]
    groups = dict(iter(points.groupby(["metal", "side"])))
    traces = []
    for metal, (side, (symbol, relation, suffix)) in product(metals, _BOUND_STYLES.items()):
        if (group := groups.get((metal, side))) is None:
            continue
        colour = get_metal_colour(metal) if has_metals else ACCENT_COLOUR
        # A dict is validated and copied once, and a trace object twice.
        trace = {
            "type": "scattergl" if is_large else "scatter",
            "x": group["x"].to_numpy(),
            "y": group["y"].to_numpy(),
            # Lists come back unchanged in click events, whereas numpy arrays are encoded.
            "customdata": [[row] for row in group.index.tolist()],
            "text": [escape_label(name) for name in group["name"].tolist()],
            "name": f"{format_metal(metal) if has_metals else 'Observed'} {suffix}".strip(),
            "mode": "markers",
            "marker": {
                "color": colour,
                "size": 7 if len(rows) < 1000 else 5,
                "opacity": 0.75,
                "symbol": symbol,
            },
            "hovertemplate": f"<b>%{{text}}</b><br>{hover_template.replace('{relation}', relation)}",
        }
        traces.append(trace)
    figure.add_traces(traces)
    legend = {"itemsizing": "constant", "orientation": "v", "x": 1.01, "y": 1, "yanchor": "top"}
    figure.update_layout(showlegend=len(figure.data) > 1, legend=legend)


def _select_distinct_points(x: pd.Series, y: pd.Series) -> np.ndarray:
    """Return a mask of one random point in each occupied cell of a grid over the chart."""
    order = np.random.default_rng(0).permutation(len(x))
    cells = pd.DataFrame({"x": x.to_numpy()[order], "y": y.to_numpy()[order]})
    cells = cells.apply(pd.cut, bins=_THINNING_GRID_SIZE, labels=False)
    return ~cells.duplicated().to_numpy()[np.argsort(order)]
