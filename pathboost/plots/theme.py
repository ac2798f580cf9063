"""Colours, label formatting and the base layout that all charts and drawings share."""

from html import escape
from zlib import crc32

import plotly.graph_objects as go

from pathboost.study.scale import format_path as format_path

# Orange and blue stay distinct under every common colour-vision deficiency.
POSITIVE_COLOUR = "#d9591a"
NEGATIVE_COLOUR = "#2474b7"
DIVERGING_SCALE = [
    [0.0, NEGATIVE_COLOUR],
    [0.25, "#93c0e0"],
    [0.5, "#ececec"],
    [0.75, "#f4b488"],
    [1.0, POSITIVE_COLOUR],
]

# Colours for unsigned values avoid those two hues, and are legible on light and dark backgrounds.
ACCENT_COLOUR = "#12897e"
MUTED_COLOUR = "#8a929c"
SELECTED_COLOUR = "#a05fd0"
TRANSPARENT = "rgba(0,0,0,0)"
CATEGORY_COLOURS = [
    ACCENT_COLOUR,
    "#a05fd0",
    "#d4a017",
    "#d6568f",
    "#5f9e3a",
    "#5b7fe0",
    "#a9714b",
    "#3bb4d1",
]

FIGURE_MARGIN = {"l": 10, "r": 10, "t": 30, "b": 10}
GUIDE_LINE = {"color": MUTED_COLOUR, "dash": "dash", "width": 1}

_METAL_COLOURS = {
    "Sc": "#9aa86b", "Ti": "#7f8fc9", "V": "#b58ad1", "Cr": "#6aa5a0", "Mn": "#e07fb8",
    "Fe": "#c0504d", "Co": "#5560c8", "Ni": "#4fa64f", "Cu": "#c98a3c", "Zn": "#7d8ca3",
    "Y": "#6fc2b0", "Zr": "#58a7c9", "Nb": "#8c6bb1", "Mo": "#3f8f8a", "Tc": "#a3a04a",
    "Ru": "#17b3a3", "Rh": "#e8836b", "Pd": "#3d7fd9", "Ag": "#a5a9b8", "Cd": "#c9b46b",
    "La": "#79b8e8", "Hf": "#5aa37f", "Ta": "#b06f8f", "W": "#8a8f5a", "Re": "#97b83a",
    "Os": "#9c6b4e", "Ir": "#35b8e0", "Pt": "#9467d6", "Au": "#dbb00f", "Hg": "#d18f9f",
}  # fmt: skip


def get_category_colour(index: int) -> str:
    """Return the colour of category `index`, cycling through the palette."""
    return CATEGORY_COLOURS[index % len(CATEGORY_COLOURS)]


def get_metal_colour(symbol: str) -> str:
    """Return the fixed colour of a metal or other anchor label, or grey if `symbol` is empty."""
    if not symbol:
        return MUTED_COLOUR
    return _METAL_COLOURS.get(symbol) or get_category_colour(crc32(symbol.encode()))


def escape_label(text: object) -> str:
    """Escape HTML tags, hover-template fields and TeX, so that plotly shows `text` literally."""
    return escape(str(text), quote=False).replace("%{", "%&#123;").replace("$", "&#36;")


def format_metal(symbol: str) -> str:
    """Return the escaped legend or axis label of a metal, or "no metal" if `symbol` is empty."""
    return escape_label(symbol) or "no metal"


def append_unit(title: str, unit: str) -> str:
    """Return an axis title such as "MAE / eV", or `title` alone if `unit` is empty."""
    return f"{title} / {unit}" if unit else title


def create_figure(x_title: str = "", y_title: str = "", height: int = 380) -> go.Figure:
    """Create an empty figure with narrow margins and the legend on top. The axis titles are escaped."""
    return go.Figure(
        layout={
            "height": height,
            "margin": FIGURE_MARGIN,
            "legend": {"orientation": "h", "x": 0, "y": 1.01, "yanchor": "bottom"},
            "xaxis": {"title": escape_label(x_title), "automargin": True},
            "yaxis": {"title": escape_label(y_title), "automargin": True},
        }
    )
