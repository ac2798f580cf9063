"""A chart of the distribution of a target."""

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from pathboost.plots.theme import ACCENT_COLOUR, create_figure, escape_label, format_metal, get_metal_colour

_BOUND_SUFFIXES = {0: "", -1: " with at most this value", 1: " with at least this value"}


def plot_target_distribution(
    observed: np.ndarray,
    metals: np.ndarray,
    axis_title: str,
    *,
    censoring: np.ndarray | None = None,
    has_legend: bool = False,
) -> go.Figure:
    """Plot a histogram of float `observed` values, or one bar per class for strings, stacked by metal.

    The values whose `censoring` is not 0 are bounds, and their bars are hatched.
    """
    figure = create_figure(axis_title, "Molecules", height=290)
    if observed.dtype.kind == "f":
        bin_edges = np.histogram_bin_edges(observed, bins=int(np.clip(np.sqrt(len(observed)), 8, 50)))
        bin_indices = np.digitize(observed, bin_edges[1:-1])
        positions = ((bin_edges[1:] + bin_edges[:-1]) / 2).tolist()
    else:
        classes, bin_indices = np.unique(observed, return_inverse=True)
        positions = [escape_label(label) for label in classes]
        figure.update_xaxes(type="category")
    sides = np.zeros(len(observed), int) if censoring is None else censoring
    for metal in pd.Series(metals).value_counts().index:
        colour = get_metal_colour(metal) if any(metals) else ACCENT_COLOUR
        for side in sorted(set(sides[metals == metal].tolist()), key=abs):
            figure.add_bar(
                x=positions,
                y=np.bincount(bin_indices[(metals == metal) & (sides == side)], minlength=len(positions)),
                name=format_metal(metal),
                showlegend=bool(metal) and not side,
                marker={"color": colour, "pattern_shape": "/" if side else ""},
                hovertemplate=f"molecules{_BOUND_SUFFIXES[side]}: %{{y:,}}",
            )
    return figure.update_layout(barmode="stack", bargap=0.06, showlegend=has_legend)
