"""Charts of element paths: the signed ranking, one path's effect with its band, and the share that paths hold."""

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from pathboost.plots.charts.common import NO_SELECTION_FADE, build_labelled_axis, format_tick
from pathboost.plots.charts.effect_axis import (
    INSIGNIFICANT_COLOUR,
    build_effect_axis,
    build_effect_bars,
    list_axis_values,
)
from pathboost.plots.charts.importance import build_row_highlight, format_score, plot_effect_curve
from pathboost.plots.theme import ACCENT_COLOUR, CATEGORY_COLOURS, FIGURE_MARGIN, MUTED_COLOUR, format_path
from pathboost.study.scale import EffectScale, format_share

_SHARE_COLOURS = {"paths": ACCENT_COLOUR, "metal": CATEGORY_COLOURS[1], "whole molecule": CATEGORY_COLOURS[6]}


def plot_path_ranking(
    ranking: pd.DataFrame, kind: str, scale: EffectScale, selected_path: str | None = None, dark: bool = False
) -> go.Figure:
    """Plot the effect of each path in `ranking` with its interval, beside its importance of this `kind`."""
    paths = ranking.index.tolist()
    labels = [f"<b>{format_tick(path)}</b>" if path == selected_path else format_tick(path) for path in paths]
    effect_bars = build_effect_bars(ranking, list(map(format_path, paths)), scale, dark, width=0.7)
    importance_bars = go.Bar(
        x=ranking[kind],
        y=np.arange(len(paths)),
        xaxis="x2",
        orientation="h",
        width=0.4,
        marker_color=np.where(ranking["is_significant"], ACCENT_COLOUR, INSIGNIFICANT_COLOUR),
        text=list(map(format_score, ranking[kind])),
        textposition="outside",
        constraintext="none",
        textfont_size=11,
        cliponaxis=False,
        hoverinfo="none",
        **NO_SELECTION_FADE,
    )
    effect_axis = build_effect_axis(scale, list_axis_values(ranking), padding=0.04)
    effect_axis["title"]["text"] += ", for each occurrence"
    layout = {
        "height": 90 + 25 * len(paths),
        "margin": FIGURE_MARGIN,
        "showlegend": False,
        "hovermode": "y",  # makes the whole row clickable, however short its bar is
        "xaxis": effect_axis | {"domain": [0, 0.74], "side": "top"},
        "xaxis2": {
            "domain": [0.79, 1],
            "range": [0, max(ranking[kind].max(), 1e-9) * 1.35],
            "title": {"text": f"{kind}<br>importance"},
            "side": "top",
            "showticklabels": False,
            "showgrid": False,
            "fixedrange": True,
            "automargin": True,
        },
        "yaxis": build_labelled_axis(labels),
        "shapes": build_row_highlight(paths, selected_path),
    }
    return go.Figure([effect_bars, importance_bars], layout)


def plot_path_effect(effect: pd.DataFrame, scale: EffectScale, is_significant: bool) -> go.Figure:
    """Plot a path's mean contribution against its count, with the band from `effect_low` to `effect_high`."""
    figure = plot_effect_curve(effect, "occurrences in a molecule", True, scale, is_signed=is_significant)
    figure.update_traces(line_shape="linear", selector={"type": "scatter"})
    bounded = effect[np.isfinite(effect[["effect_low", "effect_high"]]).all(axis=1)]
    band = go.Scatter(
        x=[*bounded["value"], *bounded["value"][::-1]],
        y=[*bounded["effect_high"], *bounded["effect_low"][::-1]],
        mode="lines",
        fill="toself",
        fillcolor="rgba(138,146,156,0.22)",
        line={"width": 0, "color": MUTED_COLOUR},
        hoverinfo="skip",
        zorder=-1,
    )
    return figure.add_trace(band)


def plot_effect_shares(shares: pd.Series, atomless_name: str) -> go.Figure:
    """Plot `compute_effect_shares` as one stacked bar, without the parts that are 0.

    `atomless_name` labels the share "whole molecule".
    """
    names = {"paths": "paths", "metal": "the metal centre", "whole molecule": atomless_name}
    bars = [
        go.Bar(
            x=[shares[key]],
            y=[0],
            name=f"{name}: {format_share(shares[key])}",
            orientation="h",
            marker_color=_SHARE_COLOURS[key],
            hoverinfo="name",
        )
        for key, name in names.items()
        if shares[key] > 0
    ]
    layout = {
        "height": 70,
        "margin": {"l": 0, "r": 0, "t": 35, "b": 5},
        "barmode": "stack",
        "showlegend": True,
        "legend": {
            "orientation": "h",
            "x": 0,
            "y": 1,
            "yanchor": "bottom",
            "traceorder": "normal",
            "itemclick": False,
        },
        "xaxis": {"visible": False, "range": [0, 1], "fixedrange": True},
        "yaxis": {"visible": False, "fixedrange": True},
    }
    return go.Figure(bars, layout)
