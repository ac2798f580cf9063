"""SVG primitives. Points are complex numbers, x + yj, in pixels with y pointing down."""

from collections.abc import Iterable
from html import escape

import numpy as np

# Each pair is (light theme, dark theme), and is indexed by the boolean `dark`.
FOREGROUND = ("#1f2933", "#e8edf1")
SECONDARY = ("#737b8a", "#9aa3b2")
BACKGROUND = ("#ffffff", "#11161b")


def render_svg(label: str, size: tuple[int, int], elements: Iterable[str]) -> str:
    """Wrap `elements` in an <svg> of `size` (width, height) whose accessible name is `label`."""
    width, height = size
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" '
        f'viewBox="0 0 {width} {height}" role="img" aria-label="{escape(label)}" '
        f'font-family="Helvetica, Arial, sans-serif" stroke-linecap="round">{"".join(elements)}</svg>'
    )


def scale_to_pixels(positions: np.ndarray, width: int, height: int) -> tuple[np.ndarray, float]:
    """Centre and scale `positions` (points, 2) in a box. Return the points and the bond length in pixels."""
    low = positions.min(axis=0)
    high = positions.max(axis=0)
    padded_extent = high - low + (2.4, 1.6)
    bond_length = float(min(*(np.array([width, height]) / padded_extent), 18 + width / 18))
    points = (positions - (low + high) / 2) @ np.array([bond_length, -1j * bond_length])
    return points + complex(width, height) / 2, bond_length


def format_segment(start: complex, end: complex) -> str:
    """Return the path data of a straight line, for `render_path`."""
    return f"M{start.real:.1f} {start.imag:.1f}L{end.real:.1f} {end.imag:.1f}"


def render_path(segments: Iterable[str], colour: str, width: float) -> str:
    """Return an unfilled <path> through `segments` from `format_segment`."""
    return f'<path d="{"".join(segments)}" fill="none" stroke="{colour}" stroke-width="{width:.2f}"/>'


def render_circle(centre: complex, radius: float, attributes: str, content: str = "") -> str:
    """Return a <circle>. The caller must escape `attributes` and `content`."""
    geometry = f'cx="{centre.real:.1f}" cy="{centre.imag:.1f}" r="{radius:.1f}"'
    return f"<circle {geometry} {attributes}>{content}</circle>"


def render_text(
    point: complex, markup: str, font_size: float, colour: str, anchor: str = "middle", bold: bool = False
) -> str:
    """Return a <text> centred vertically on `point`. The caller must escape `markup`."""
    weight = ' font-weight="bold"' if bold else ""
    return (
        f'<text x="{point.real:.1f}" y="{point.imag + 0.36 * font_size:.1f}" font-size="{font_size:.1f}" '
        f'fill="{colour}" text-anchor="{anchor}"{weight}>{markup}</text>'
    )
