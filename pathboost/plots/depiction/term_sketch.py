"""A small SVG drawing of one path, ring or fragment."""

from collections.abc import Sequence

import numpy as np

from pathboost.paths.families.fragments import get_fragment_graph
from pathboost.paths.families.smiles_columns import get_structure_term
from pathboost.paths.terms import Term
from pathboost.plots.depiction.structure import render_graph
from pathboost.plots.depiction.svg import render_svg

_BOND_LENGTH = 48  # pixels
_PADDING = 0.35  # bond lengths


def draw_term(term: Term, dark: bool = False) -> str | None:
    """Draw a path as a zigzag, a ring as a regular polygon and a fragment as a tree. Return None for other terms."""
    term = get_structure_term(term)
    atom_count = len(term.elements)
    if fragment := get_fragment_graph(term):
        edges = np.column_stack([np.arange(len(fragment.parents)), fragment.parents])[1:]
        return _draw_graph(term.name, fragment.labels, edges, _place_tree(fragment.parents), dark)
    if term.is_ring and atom_count > 2:
        indices = np.arange(atom_count)
        points = np.exp(1j * (np.pi + 2 * np.pi * indices / atom_count)) / (2 * np.sin(np.pi / atom_count))
        return _draw_graph(
            term.name, term.elements, np.column_stack([indices, np.roll(indices, -1)]), points, dark
        )
    return draw_path(term.name, term.elements, dark) if term.is_path and atom_count else None


def draw_path(name: str, elements: Sequence[str], dark: bool = False) -> str:
    """Draw a chain of `elements` as a zigzag."""
    indices = np.arange(len(elements))
    edges = np.column_stack([indices[:-1], indices[1:]])
    return _draw_graph(name, elements, edges, 0.87 * indices - 0.5j * (indices % 2), dark)


def _place_tree(parents: Sequence[int]) -> np.ndarray:
    """Return complex positions, in bond lengths. Node 0 is the root, and each node comes after its parent."""
    points = np.zeros(len(parents), complex)
    angles = np.zeros(len(parents))
    for parent in range(len(parents)):
        children = np.flatnonzero(np.asarray(parents) == parent)
        spacing = (
            2 * np.pi / (len(children) or 1) if parent == 0 else min(1.6, 1.5 / max(len(children) - 1, 1))
        )
        angles[children] = angles[parent] + spacing * (np.arange(len(children)) - (len(children) - 1) / 2)
        points[children] = points[parent] + np.exp(1j * angles[children])
    return 1j * points


def _draw_graph(name: str, labels: Sequence[str], edges: np.ndarray, points: np.ndarray, dark: bool) -> str:
    padding = complex(_PADDING, _PADDING)
    points = _BOND_LENGTH * (points - complex(points.real.min(), points.imag.min()) + padding)
    corner = complex(points.real.max(), points.imag.max()) + _BOND_LENGTH * padding
    elements = render_graph(labels, edges, points, _BOND_LENGTH, dark)
    return render_svg(name, (round(corner.real), round(corner.imag)), elements)
