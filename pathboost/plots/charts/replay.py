"""An animation of training: the learning curve, the path tree and a coloured molecule at each of some steps.

It plays in the browser, so frames need no rerun.
"""

import base64
from collections.abc import Sequence
from typing import Any, NamedTuple

import plotly.graph_objects as go

from pathboost.plots.theme import ACCENT_COLOUR, MUTED_COLOUR, escape_label

_FRAME_MILLISECONDS = 900
_CHART_X_DOMAIN = [0, 0.5]
_TREE_DOMAIN = {"x": _CHART_X_DOMAIN, "y": [0, 0.46]}
_CURVE_Y_DOMAIN = [0.6, 1]
_DRAWING_BOX = {"x": 0.76, "y": 0.47, "sizex": 0.48, "sizey": 0.94, "xanchor": "center", "yanchor": "middle"}


class ReplayFrame(NamedTuple):
    """What is shown at one step."""

    step: int
    curves: go.Figure  # from `plot_learning_curves` with `shown_step`
    tree: go.Figure  # from `plot_path_tree`
    drawing: str  # SVG
    caption: str  # plain text


def plot_replay(frames: Sequence[ReplayFrame]) -> go.Figure:
    """Plot the last of `frames`, with a slider over all of them and buttons that play and pause."""
    animation = [_build_frame(frame) for frame in frames]
    figure = go.Figure(animation[-1].data, frames[-1].curves.layout, animation)
    slider = {
        "active": len(frames) - 1,
        "steps": [_build_control(f"{frame.step:,}", [str(frame.step)], 0) for frame in frames],
        "currentvalue": {"prefix": "Step ", "font": {"size": 16}},
        "activebgcolor": ACCENT_COLOUR,
        "bgcolor": MUTED_COLOUR,
        "borderwidth": 0,
        "transition": {"duration": 0},
        "x": 0.17,
        "len": 0.82,
        "y": 1.1,
        "yanchor": "bottom",
        "pad": {"t": 0, "b": 0},
    }
    buttons = {
        "type": "buttons",
        "buttons": [_build_control("▶ Play", None, _FRAME_MILLISECONDS), _build_control("Pause", [None], 0)],
        "direction": "right",
        "showactive": False,
        "bgcolor": "#eef4f4",
        "font": {"color": "#1f2933", "size": 14},  # plotly's hover background is light in both themes
        "x": 0,
        "xanchor": "left",
        "y": 1.14,
        "yanchor": "bottom",
    }
    figure.update_layout(animation[-1].layout)
    return figure.update_layout(
        height=660,
        margin={"t": 130},
        sliders=[slider],
        updatemenus=[buttons],
        uniformtext=frames[-1].tree.layout.uniformtext,
        xaxis_domain=_CHART_X_DOMAIN,
        yaxis_domain=_CURVE_Y_DOMAIN,
    )


def _build_frame(frame: ReplayFrame) -> go.Frame:
    source = f"data:image/svg+xml;base64,{base64.b64encode(frame.drawing.encode()).decode()}"
    in_paper = {"xref": "paper", "yref": "paper"}
    caption = {"text": escape_label(frame.caption), "showarrow": False, "font": {"size": 15}}
    caption_position = {"x": _DRAWING_BOX["x"], "xanchor": "center", "y": 1, "yanchor": "middle"}
    return go.Frame(
        name=str(frame.step),
        data=[*frame.curves.data, go.Icicle(frame.tree.data[0], domain=_TREE_DOMAIN)],
        layout={
            "images": [{"source": source} | _DRAWING_BOX | in_paper],
            "annotations": [caption | caption_position | in_paper],
        },
    )


def _build_control(label: str, frame_names: list[Any] | None, milliseconds: int) -> dict[str, Any]:
    """Return a button or slider step that shows `frame_names`. None plays all frames, and [None] pauses."""
    options = {
        "mode": "immediate",
        "fromcurrent": True,
        "frame": {"duration": milliseconds, "redraw": True},
        "transition": {"duration": 0},
    }
    return {"label": label, "method": "animate", "args": [frame_names, options]}
