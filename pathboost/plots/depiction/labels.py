"""Value labels for groups of atoms, placed where they cover no atom, bond or other label."""

from collections.abc import Iterator, Sequence
from html import escape

import numpy as np

from pathboost.plots.depiction.svg import BACKGROUND, FOREGROUND, format_segment, render_path, render_text

FONT_SIZE = 14  # pixels
_HALF_HEIGHT = 0.8 * FONT_SIZE
_BAND_RADIUS = 0.44  # of a highlight, in bond lengths
_GRID_STEP = 7  # pixels between candidate positions


def render_labels(
    labels: Sequence[tuple[str, str, np.ndarray]],
    obstacles: np.ndarray,
    size: tuple[int, int],
    bond_length: float,
    dark: bool,
) -> Iterator[str]:
    """Yield a box for each of `labels`, which are (text, outline colour, complex points of the group's atoms).

    `obstacles` are the complex points of all atoms and bond centres, and `size` bounds the boxes.
    """
    width, height = size
    grid = (np.arange(0, width, _GRID_STEP)[:, None] + 1j * np.arange(0, height, _GRID_STEP)).ravel()
    required_clearance = _BAND_RADIUS * bond_length + 5
    for text, colour, points in labels:
        half_width = FONT_SIZE * (0.3 * len(text) + 0.5)
        is_inside = (abs(grid.real - width / 2) < width / 2 - half_width) & (
            abs(grid.imag - height / 2) < height / 2 - _HALF_HEIGHT
        )
        candidates = grid[is_inside]
        clearances = _measure_distances(candidates, half_width, obstacles).min(axis=1)
        distances = _measure_distances(candidates, half_width, points).min(axis=1)
        # The third summand penalises a position that is nearer to another group than to this one.
        costs = distances + 8 * np.maximum(required_clearance - clearances, 0) + 2 * (distances - clearances)
        centre = candidates[np.argmin(costs + 0.05 * abs(candidates - points.mean()))]
        nearest = points[np.argmin(abs(points - centre))]
        line_end = nearest + _BAND_RADIUS * bond_length * np.exp(1j * np.angle(centre - nearest))
        yield (
            f'<g class="value-label">{render_path([format_segment(centre, line_end)], colour, 1.2)}'
            f'<rect x="{centre.real - half_width:.1f}" y="{centre.imag - _HALF_HEIGHT:.1f}" '
            f'width="{2 * half_width:.1f}" height="{2 * _HALF_HEIGHT:.1f}" rx="6" '
            f'fill="{BACKGROUND[dark]}" stroke="{colour}" stroke-width="1.5"/>'
            f"{render_text(centre, escape(text), FONT_SIZE, FOREGROUND[dark], bold=True)}</g>"
        )
        obstacles = np.append(obstacles, centre + np.linspace(-half_width, half_width, 5))


def _measure_distances(centres: np.ndarray, half_width: float, points: np.ndarray) -> np.ndarray:
    """Return the distances (centres, points) from the edge of a box at each of `centres` to each of `points`."""
    offsets = centres[:, None] - points
    return np.hypot(
        np.maximum(abs(offsets.real) - half_width, 0), np.maximum(abs(offsets.imag) - _HALF_HEIGHT, 0)
    )
