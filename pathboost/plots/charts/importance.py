"""Charts of term importance: the ranking, the metal × path heat map, the path tree and an effect curve."""

from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from pathboost.paths.terms import PATH_KINDS
from pathboost.plots.charts.common import NO_SELECTION_FADE, build_labelled_axis, format_tick
from pathboost.plots.charts.effect_axis import build_effect_axis
from pathboost.plots.theme import (
    ACCENT_COLOUR,
    FIGURE_MARGIN,
    MUTED_COLOUR,
    NEGATIVE_COLOUR,
    POSITIVE_COLOUR,
    SELECTED_COLOUR,
    TRANSPARENT,
    escape_label,
    format_path,
    get_metal_colour,
)
from pathboost.study.scale import EffectScale


def plot_ranking(scores: pd.DataFrame, selected_path: str | None = None) -> go.Figure:
    """Plot one panel of bars per column of `scores` (an importance kind), with one row per path."""
    paths = scores.index.tolist()
    width = 1 / len(scores.columns)
    labels = [f"<b>{format_tick(path)}</b>" if path == selected_path else format_tick(path) for path in paths]
    layout = {"height": 70 + 24 * len(paths), "margin": FIGURE_MARGIN, "yaxis": build_labelled_axis(labels)}
    bars = []
    for panel, kind in enumerate(scores):
        axis_suffix = str(panel + 1) if panel else ""
        layout[f"xaxis{axis_suffix}"] = {
            "domain": [panel * width, (panel + 0.94) * width],
            "range": [0, max(scores[kind].max(), 1e-9) * 1.2],
            "title": {"text": str(kind).capitalize(), "standoff": 4},
            "side": "top",
            "showticklabels": False,
            "showgrid": False,
            "fixedrange": True,
        }
        bars.append(
            go.Bar(
                x=scores[kind],
                y=np.arange(len(paths)),
                xaxis=f"x{axis_suffix}",
                orientation="h",
                marker_color=[SELECTED_COLOUR if path == selected_path else ACCENT_COLOUR for path in paths],
                **NO_SELECTION_FADE,
                text=[format_score(value) for value in scores[kind]],
                textposition="outside",
                cliponaxis=False,
                hovertext=[escape_label(format_path(path)) for path in paths],
                hovertemplate=f"%{{hovertext}}<br>{kind}: %{{x:.3g}}<extra></extra>",
            )
        )
    # Hover mode "y" makes the whole row clickable, however short its bar is.
    return go.Figure(bars, layout | {"showlegend": False, "hovermode": "y"})


def build_row_highlight[KeyT](keys: Sequence[KeyT], selected_key: KeyT | None) -> list[dict[str, object]]:
    """Return the layout shapes that tint the row of `selected_key`, in a chart with `keys[i]` at y = i."""
    style = {"fillcolor": SELECTED_COLOUR, "opacity": 0.12, "line_width": 0, "layer": "below"}
    rows = [row for row, key in enumerate(keys) if key == selected_key]
    return [
        {"type": "rect", "xref": "paper", "x0": 0, "x1": 1, "y0": row - 0.5, "y1": row + 0.5} | style
        for row in rows
    ]


def format_score(value: float) -> str:
    """Format an importance, from 0 to 100."""
    return f"{value:.0f}" if value >= 10 else f"{value:.2g}"


def plot_importance_by_metal(scores: pd.DataFrame) -> go.Figure:
    """Plot a heat map of `scores`, paths × metals. An invisible scatter trace receives the clicks."""
    paths = scores.index.tolist()
    metals = [escape_label(metal) for metal in scores.columns]
    rows, columns = np.indices(scores.shape).reshape(2, -1)
    max_score = float(scores.to_numpy().max(initial=0)) or 100
    ticks = max_score * np.array([0, 0.04, 0.25, 1])
    heatmap = go.Heatmap(
        z=np.sqrt(scores.to_numpy()),
        zmin=0,
        zmax=np.sqrt(max_score),
        colorscale=[[0, "rgba(18,137,126,0.06)"], [1, ACCENT_COLOUR]],
        # The scale is in square roots, so that small scores remain visible.
        colorbar={
            "tickvals": np.sqrt(ticks),
            "ticktext": [format_score(tick) for tick in ticks],
            "thickness": 10,
            "len": 200,
            "lenmode": "pixels",
            "outlinewidth": 0,
        },
        xgap=2,
        ygap=2,
        hoverinfo="skip",
    )
    click_targets = go.Scatter(
        x=columns,
        y=rows,
        mode="markers",
        marker={"symbol": "square", "size": 20, "color": TRANSPARENT},
        hovertext=[
            f"{escape_label(format_path(paths[row]))}<br>{metals[column]}: {scores.iat[row, column]:.3g}"
            for row, column in zip(rows, columns, strict=True)
        ],
        hoverinfo="text",
    )
    x_axis = build_labelled_axis(metals) | {"range": [-0.5, len(metals) - 0.5], "side": "top"}
    y_axis = build_labelled_axis([format_tick(path) for path in paths])
    layout = {"height": 70 + 24 * len(paths), "margin": FIGURE_MARGIN, "xaxis": x_axis, "yaxis": y_axis}
    return go.Figure([heatmap, click_targets], layout | {"showlegend": False})


def plot_path_tree(subtree: pd.DataFrame, paths: Iterable[str], max_paths: int = 250) -> go.Figure:
    """Plot `paths` and their prefixes as an icicle chart of `subtree`, from `importance("subtree")` at either level.

    The ID of a box is "/" + its path, and that of the root is "all".
    """
    parent_by_path = dict(zip(subtree["path"], subtree["parent"], strict=True))
    included_paths = set()
    for path in paths:
        while path in parent_by_path and path not in included_paths:
            included_paths.add(path)
            path = parent_by_path[path]
    is_path = (
        subtree["kind"].isin(PATH_KINDS) | subtree["path"].isin(subtree["parent"])
        if "kind" in subtree
        else True
    )
    shown = subtree[is_path & subtree["path"].isin(included_paths) & (subtree["raw"] > 0)]
    shown = shown.sort_values(["raw", "length"], ascending=[False, True]).head(max_paths)
    parents = shown["parent"].where(shown["parent"].isin(shown["path"]), "")
    # Values exclude the children: with totals, plotly draws nothing if rounding makes them exceed the parent.
    children_totals = shown["raw"].groupby(parents).sum().reindex(shown["path"], fill_value=0).to_numpy()
    fractions = shown["raw"] / subtree["raw"][subtree["parent"] == ""].sum()
    icicle = go.Icicle(
        ids=[f"/{path}" for path in shown["path"]] + ["all"],
        parents=[f"/{parent}" if parent else "all" for parent in parents] + [""],
        labels=[format_tick(path) for path in shown["path"]] + ["All paths"],
        values=[*np.maximum(shown["raw"].to_numpy() - children_totals, 0), 0],
        marker_colors=[get_metal_colour(elements[0] if elements else "") for elements in shown["elements"]]
        + ["#c5cad1"],
        hovertext=[f"{fraction:.1%} of the importance, with its extensions" for fraction in fractions] + [""],
        hovertemplate="%{label}<br>%{hovertext}<extra></extra>",
        maxdepth=5,
        tiling_orientation="h",
    )
    layout = {"height": 560, "margin": FIGURE_MARGIN, "uniformtext": {"minsize": 10, "mode": "hide"}}
    return go.Figure(icicle, layout)


def plot_effect_curve(
    effect: pd.DataFrame, quantity: str, is_count: bool, scale: EffectScale, is_signed: bool = True
) -> go.Figure:
    """Plot the mean contribution against the value of `quantity`, above a histogram of the training values.

    The points are grey unless `is_signed`.
    """
    values = effect["value"]
    effects = effect["effect"]
    colours = [
        POSITIVE_COLOUR if value > 0 else NEGATIVE_COLOUR if value < 0 else MUTED_COLOUR
        for value in effects * is_signed
    ]
    axis_values = np.append(effect.filter(["effect", "effect_low", "effect_high"]).to_numpy(float), 0)
    curve = go.Scatter(
        x=values,
        y=effects,
        mode="lines+markers" if len(effect) <= 60 else "lines",
        line={"color": MUTED_COLOUR if len(effect) <= 60 else ACCENT_COLOUR, "shape": "hvh", "width": 2},
        marker={"size": 9, "color": colours},
        customdata=effect["molecules"],
        text=list(map(scale.format_change, effects)),
        hovertemplate="%{x:.4g}: %{text}<br>molecules: %{customdata:,}<extra></extra>",
    )
    histogram = go.Histogram(
        x=values,
        y=effect["molecules"],
        histfunc="sum",
        yaxis="y2",
        marker={"color": MUTED_COLOUR, "opacity": 0.55},
        hovertemplate="%{x}<br>molecules: %{y:,}<extra></extra>",
        **({"xbins": {"start": -0.5, "size": 1}} if is_count else {"nbinsx": 40}),
    )
    integer_ticks = {"dtick": 1} if is_count and values.max() <= 12 else {}
    layout = {
        "height": 300,
        "margin": FIGURE_MARGIN | {"t": 10},
        "showlegend": False,
        "bargap": 0.15,
        "xaxis": {"title": escape_label(quantity), "anchor": "y2", "automargin": True, **integer_ticks},
        "yaxis": build_effect_axis(scale, axis_values, padding=0.1) | {"domain": [0.28, 1]},
        "yaxis2": {
            "title": {"text": "molecules", "font_size": 11},
            "domain": [0, 0.2],
            # Most counts are 0, and on a linear scale that bar would make the others invisible.
            "type": "log" if is_count else "linear",
            "range": [-0.3 if is_count else 0, None],
            "nticks": 3,
            "minorloglabels": "none",
            "showgrid": False,
        },
    }
    return go.Figure([curve, histogram], layout)
