"""Waterfall charts: one bar per group, path or term, which together lead from a start value to an end value.

The bar of row i of the table is at y = i + 1. The rows after the first `top` are summed into one bar.
"""

from collections.abc import Collection, Sequence

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from pathboost.plots.charts import common
from pathboost.plots.charts.effect_axis import build_effect_axis
from pathboost.plots.theme import MUTED_COLOUR, escape_label, format_path
from pathboost.study.levels import Level, Scope
from pathboost.study.scale import EffectScale, format_count, format_number


def plot_explanation_waterfall(
    table: pd.DataFrame,
    scope: Scope,
    baseline: float,
    scale: EffectScale,
    top: int = 12,
    selected: Collection[str] = (),
) -> go.Figure:
    """Plot `table`, from `tabulate_scope`: from `baseline` to the prediction, or from 0 for a part of the molecule."""
    template = {Level.GROUPS: "", Level.PATHS: " ({}×)", Level.TERMS: " = {}"}[scope.level]
    suffixes = [
        "" if pd.isna(value) else template.format(format_number(value, 4)) for value in table["value"][:top]
    ]
    rows = table.assign(increment=table["contribution"])
    return _plot_waterfall(rows, suffixes, scope, baseline, ("Baseline", "Prediction"), scale, selected)


def plot_difference_waterfall(
    changes: pd.DataFrame,
    scope: Scope,
    start: float,
    names: tuple[str, str],
    scale: EffectScale,
    top: int = 12,
    selected: Collection[str] = (),
) -> go.Figure:
    """Plot `changes`, from `Explainer.get_difference`, from the first molecule's prediction `start`."""
    values = changes[["before", "after"]][:top].map(
        lambda value: "none" if pd.isna(value) else format_number(value, 4)
    )
    suffixes = ["" if before == after else f": {before} → {after}" for before, after in values.to_numpy()]
    return _plot_waterfall(
        changes.assign(increment=changes["change"]), suffixes, scope, start, names, scale, selected
    )


def _plot_waterfall(
    rows: pd.DataFrame,
    suffixes: Sequence[str],
    scope: Scope,
    start: float,
    endpoint_labels: tuple[str, str],
    scale: EffectScale,
    selected: Collection[str],
) -> go.Figure:
    """Plot the column `increment` of `rows`, with a bar for each of the first `len(suffixes)` rows.

    Each tick label is a row's `name` and its suffix. Rows whose index label is in `selected` are emphasised.
    `start` and `endpoint_labels` apply only if `scope` is the whole molecule.
    """
    top = len(suffixes)
    start = start if scope.is_whole_molecule else 0
    start_label, end_label = endpoint_labels if scope.is_whole_molecule else ("Start", "Sum")
    format_total = scale.format_level if scope.is_whole_molecule else scale.format_change
    shown = list(zip(rows["name"][:top], suffixes, strict=True))
    selected_rows = np.flatnonzero(rows.index[:top].isin(selected)).tolist()
    ticks = [common.format_tick(path, suffix) for path, suffix in shown]
    ticks = [f"<b>{tick}</b>" if row in selected_rows else tick for row, tick in enumerate(ticks)]
    hover_texts = [escape_label(format_path(path) + suffix) for path, suffix in shown]
    lengths = rows["increment"].to_numpy(float)
    if other_count := len(lengths[top:]):
        ticks.append(format_count(other_count, f"other {scope.level.noun}"))
        hover_texts.append(ticks[-1])
        lengths = np.append(lengths[:top], lengths[top:].sum())
    totals = start + np.append(0, np.cumsum(lengths))
    bars = go.Bar(
        x=lengths,
        y=np.arange(1, len(lengths) + 1),
        base=totals[:-1],
        orientation="h",
        width=0.68,
        marker_color=common.get_sign_colours(lengths),
        selectedpoints=selected_rows or None,
        selected=common.OPAQUE_MARK,
        unselected={"marker": {"opacity": 0.45}, "textfont": {"color": MUTED_COLOUR}},
        text=list(map(scale.format_change, lengths)),
        textposition="outside",
        cliponaxis=False,
        hovertext=hover_texts,
        hovertemplate="%{hovertext}<br>%{text}<extra></extra>",
    )
    connectors = go.Scatter(
        x=[x for total in totals for x in (total, total, None)],
        y=[y for row in range(len(totals)) for y in (row + 0.34, row + 0.66, None)],
        mode="lines",
        line={"color": MUTED_COLOUR, "width": 1},
        hoverinfo="skip",
    )
    endpoint_markers = go.Scatter(
        x=totals[[0, -1]],
        y=[0, len(totals)],
        mode="markers+text",
        marker={"symbol": "diamond", "size": 13, "color": MUTED_COLOUR},
        **common.NO_SELECTION_FADE,
        text=[f"<b>{format_total(value)}</b>" for value in totals[[0, -1]]],
        textposition="middle right",
        cliponaxis=False,
        hoverinfo="skip",
    )
    start_tick = f"<b>{escape_label(start_label[: common.MAX_LABEL_LENGTH])}</b>"
    end_tick = f"<b>{escape_label(end_label[: common.MAX_LABEL_LENGTH])}</b>"
    layout = {
        "height": 90 + (38 if len(ticks) < 8 else 26) * (len(ticks) + 2),
        "margin": {"l": 10, "r": 10, "t": 10, "b": 45},
        "showlegend": False,
        "hovermode": "y",
        "xaxis": build_effect_axis(scale, totals, padding=0.28, is_level=scope.is_whole_molecule),
        "yaxis": common.build_labelled_axis([start_tick, *ticks, end_tick]),
    }
    return go.Figure([bars, connectors, endpoint_markers], layout)
