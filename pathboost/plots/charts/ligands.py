"""Charts of ligands: the signed ranking with drawings, and the heat map of interactions."""

import base64
from collections.abc import Sequence

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from pathboost.plots.charts.common import NO_SELECTION_FADE, build_labelled_axis
from pathboost.plots.charts.effect_axis import (
    build_effect_axis,
    build_effect_bars,
    build_error_bars,
    list_axis_values,
)
from pathboost.plots.charts.importance import build_row_highlight
from pathboost.plots.theme import DIVERGING_SCALE, FIGURE_MARGIN, SELECTED_COLOUR, escape_label
from pathboost.study.scale import EffectScale, format_count

ROW_DRAWING_SIZE = (200, 110)
_ROW_HEIGHT = 84  # pixels
_DRAWING_WIDTH = 0.31  # as a fraction of the plot area


def plot_ligand_ranking(
    effects: pd.DataFrame,
    drawings: Sequence[str],
    scale: EffectScale,
    shows_measurements: bool,
    selected_key: int | None = None,
    dark: bool = False,
) -> go.Figure:
    """Plot a row per ligand of `LigandRanking.get_effects`: its SVG from `drawings`, its effect and its measurement."""
    labels = [
        f"<b>{escape_label(name)}</b><br>{format_count(support, 'complex', 'complexes')}"
        for name, support in effects[["name", "support"]].to_numpy()
    ]
    traces = [build_effect_bars(effects, effects["name"].tolist(), scale, dark, width=0.3, showlegend=False)]
    axis_values = list_axis_values(effects)
    if shows_measurements and effects["pairs"].any():
        traces.append(_build_measurement_markers(effects, scale))
        axis_values = np.append(axis_values, effects["difference"])
    x_axis = build_effect_axis(scale, axis_values, padding=0.05)
    x_axis["title"]["text"] += ", for each copy"
    images = [
        {
            "source": "data:image/svg+xml;base64," + base64.b64encode(drawing.encode()).decode(),
            "xref": "paper",
            "x": 0,
            "sizex": _DRAWING_WIDTH,
            "yref": "y",
            "y": row,
            "sizey": 1,
            "yanchor": "middle",
        }
        for row, drawing in enumerate(drawings)
    ]
    layout = {
        "height": 120 + _ROW_HEIGHT * len(effects),
        "margin": FIGURE_MARGIN | {"b": 30},
        "hovermode": "y",
        "showlegend": len(traces) > 1,
        "legend": {
            "orientation": "h",
            "x": 1,
            "xanchor": "right",
            "y": 0,
            "yanchor": "top",
            "itemclick": False,
        },
        "xaxis": x_axis | {"domain": [_DRAWING_WIDTH + 0.02, 1], "side": "top"},
        "yaxis": build_labelled_axis(labels) | {"anchor": "free", "position": 0, "ticklabelstandoff": 8},
        "images": images,
        "shapes": build_row_highlight(effects.index.tolist(), selected_key),
    }
    return go.Figure(traces, layout)


def _build_measurement_markers(effects: pd.DataFrame, scale: EffectScale) -> go.Scatter:
    differences = effects["difference"]
    return go.Scatter(
        x=differences,
        y=np.arange(len(effects)) + 0.28,
        mode="markers",
        name="measured between matched pairs",
        marker={"symbol": "diamond", "size": 10, "color": SELECTED_COLOUR},
        error_x=build_error_bars(
            differences, effects["difference_low"], effects["difference_high"], SELECTED_COLOUR
        ),
        hovertext=[
            f"measured {escape_label(scale.format_amount(difference))} in {format_count(int(count), 'pair')}"
            for difference, count in effects[["difference", "pairs"]].fillna(0).to_numpy()
        ],
        hoverinfo="text",
        **NO_SELECTION_FADE,
    )


def plot_ligand_interactions(interactions: pd.DataFrame, scale: EffectScale) -> go.Figure:
    """Plot the long table `interactions`, from `compute_ligand_interactions`, as a symmetric heat map."""
    keys = pd.Index(pd.unique(interactions[["first_key", "second_key"]].to_numpy().ravel()))
    names = [""] * len(keys)
    values = np.full((len(keys), len(keys)), np.nan)
    texts = np.full(values.shape, "", object)
    hover_texts = texts.copy()
    for pair in interactions.itertuples():
        row, column = keys.get_indexer([pair.first_key, pair.second_key])
        names[row] = escape_label(pair.first)
        names[column] = escape_label(pair.second)
        cells = ([row, column], [column, row])
        values[cells] = pair.interaction
        texts[cells] = scale.format_change(pair.interaction)
        hover_texts[cells] = (
            f"{names[row]} with {names[column]}<br>{format_count(pair.support, 'complex', 'complexes')}"
        )
    limit = 1.25 * np.nanmax(np.abs(values))  # keeps the cells pale enough for their text
    heatmap = go.Heatmap(
        z=values,
        zmin=-limit,
        zmax=limit,
        colorscale=DIVERGING_SCALE,
        showscale=False,
        text=texts,
        texttemplate="%{text}",
        hovertext=hover_texts,
        hoverinfo="text",
        hoverongaps=False,
        xgap=2,
        ygap=2,
    )
    x_axis = {
        "range": [-0.5, len(keys) - 0.5],
        "title": escape_label(f"{scale.axis_title}, beyond the two ligands' own effects"),
    }
    layout = {
        "height": 150 + 42 * len(keys),
        "margin": FIGURE_MARGIN,
        "xaxis": build_labelled_axis(names) | x_axis,
        "yaxis": build_labelled_axis(names),
    }
    return go.Figure(heatmap, layout)
