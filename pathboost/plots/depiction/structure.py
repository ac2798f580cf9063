"""SVG elements for the bonds and atom labels of a molecule, or the edges and nodes of a graph.

`points` is a complex array of pixel positions, and `bond_length` is in pixels.
"""

from collections.abc import Iterator, Sequence
from html import escape

import numpy as np
from rdkit import Chem

from pathboost.molecules.elements import IS_METAL
from pathboost.plots.depiction.skeleton import Skeleton
from pathboost.plots.depiction.svg import (
    FOREGROUND,
    SECONDARY,
    format_segment,
    render_circle,
    render_path,
    render_text,
)

# Element -> (light theme, dark theme).
_ELEMENT_COLOURS = {
    "N": ("#2350c8", "#8ab0ff"),
    "O": ("#d02b2b", "#ff8f87"),
    "S": ("#a07a00", "#e8cb52"),
    "P": ("#c85f00", "#ffae63"),
    **dict.fromkeys(("F", "Cl"), ("#14853a", "#6fd68f")),
    **dict.fromkeys(("Br", "I"), ("#8c3a8c", "#dd9add")),
}


def render_formula(
    skeleton: Skeleton, points: np.ndarray, bond_length: float, dark: bool, colour_elements: bool
) -> Iterator[str]:
    """Yield the bonds and atom labels of a skeletal formula, with heteroatoms coloured if `colour_elements`."""
    atoms = list(skeleton.mol.GetAtoms())
    font_size = min(0.56 * bond_length, 7 + 0.27 * bond_length)
    has_label = [atom.GetIdx() not in skeleton.haptic_groups and _needs_label(atom) for atom in atoms]
    label_radii = np.array([font_size * (0.42 + 0.18 * len(atom.GetSymbol())) for atom in atoms]) * has_label
    label_radii[skeleton.is_metal] *= 1.2
    yield from _render_bonds(skeleton, points, label_radii, bond_length, dark)
    for index in np.flatnonzero(has_label):
        symbol = atoms[index].GetSymbol()
        colour = (_ELEMENT_COLOURS.get(symbol, FOREGROUND) if colour_elements else FOREGROUND)[dark]
        is_metal = skeleton.is_metal[index]
        yield render_text(points[index], symbol, font_size * (1.15 if is_metal else 1), colour, bold=is_metal)
        yield from _render_hydrogens_and_charge(atoms[index], points, font_size, colour)


def render_graph(
    labels: Sequence[str], edges: np.ndarray, points: np.ndarray, bond_length: float, dark: bool
) -> Iterator[str]:
    """Yield a line for each of `edges` (edges, 2), and a circle with its label for each node."""
    radius = 0.27 * bond_length
    line_width = float(np.clip(bond_length / 30, 0.6, 1.6))
    starts, ends = points[edges].T
    gaps = radius * np.exp(1j * np.angle(ends - starts))
    yield render_path(
        map(format_segment, starts + gaps, ends - gaps, strict=True), SECONDARY[dark], line_width
    )
    outline = f'fill="none" stroke="{SECONDARY[dark]}" stroke-width="{line_width:.2f}"'
    for label, point in zip(labels, points, strict=True):
        text = label if len(label) <= 8 else label[:7] + "…"
        yield render_circle(point, radius, outline)
        yield render_text(point, escape(text), radius * min(1.1, 3 / max(len(text), 1)), FOREGROUND[dark])


def format_charge(charge: int) -> str:
    """Return the superscript of a non-zero `charge`, such as "+" or "2−"."""
    return (str(abs(charge)) if abs(charge) > 1 else "") + ("+" if charge > 0 else "−")


def _render_bonds(
    skeleton: Skeleton, points: np.ndarray, label_radii: np.ndarray, bond_length: float, dark: bool
) -> Iterator[str]:
    """Yield the bonds, each stopping `label_radii` pixels short of its atoms, and a circle per haptic ring."""
    line_width = float(np.clip(bond_length / 20, 0.8, 1.9))
    # A double bond goes inside the first ring that contains it: prefer metal-free rings, then size near 6.
    rings = [set(ring) for ring in Chem.GetSymmSSSR(skeleton.mol)]
    rings.sort(key=lambda ring: (bool(skeleton.is_metal[list(ring)].any()), abs(len(ring) - 6)))
    haptic_rings = {
        centre: set(group) for centre, group in skeleton.haptic_groups.items() if set(group) in rings
    }

    ligand_segments: list[str] = []
    metal_segments: list[str] = []
    for bond in skeleton.mol.GetBonds():
        first = bond.GetBeginAtomIdx()
        second = bond.GetEndAtomIdx()
        direction = np.exp(1j * np.angle(points[second] - points[first]))
        start = points[first] + label_radii[first] * direction
        end = points[second] - label_radii[second] * direction
        segments = (
            metal_segments if skeleton.is_metal[first] or skeleton.is_metal[second] else ligand_segments
        )
        in_haptic_ring = any({first, second} <= ring for ring in haptic_rings.values())
        order = 1 if in_haptic_ring else int(bond.GetBondTypeAsDouble())
        normal = 0.17j * bond_length * direction
        if order == 2 and (inner_point := _find_inner_point(bond, rings, points)) is not None:
            normal *= 1 if ((inner_point - start) / direction).imag > 0 else -1
            trim = 0.13 * bond_length * direction
            inner_start = start + normal + (0 if label_radii[first] else trim)
            inner_end = end + normal - (0 if label_radii[second] else trim)
            segments += [format_segment(start, end), format_segment(inner_start, inner_end)]
        else:
            offsets = (np.arange(order) - (order - 1) / 2) * normal * 0.9
            segments += [format_segment(start + offset, end + offset) for offset in offsets]
    yield render_path(metal_segments, SECONDARY[dark], 0.8 * line_width)
    yield render_path(ligand_segments, FOREGROUND[dark], line_width)
    outline = f'fill="none" stroke="{FOREGROUND[dark]}" stroke-width="{line_width:.2f}"'
    for centre, ring in haptic_rings.items():
        yield render_circle(points[centre], 0.32 * bond_length / np.tan(np.pi / len(ring)), outline)


def _needs_label(atom: Chem.Atom) -> bool:
    """Return False for a carbon, unless it is charged, isolated, an allene centre, or CH3 or CO on a metal."""
    if atom.GetAtomicNum() != 6 or atom.GetFormalCharge() or not atom.GetDegree():
        return True
    orders = sorted(bond.GetBondTypeAsDouble() for bond in atom.GetBonds())
    is_donor = any(IS_METAL[neighbour.GetAtomicNum()] for neighbour in atom.GetNeighbors())
    return orders == [2, 2] or (is_donor and orders in ([1], [1, 3]))


def _find_inner_point(bond: Chem.Bond, rings: list[set[int]], points: np.ndarray) -> complex | None:
    """Return a point on the side of a double `bond` that takes its second line, or None to centre both."""
    atoms = (bond.GetBeginAtom(), bond.GetEndAtom())
    indices = {atom.GetIdx() for atom in atoms}
    for ring in rings:
        if indices <= ring:
            return points[list(ring)].mean()
    if min(atom.GetDegree() for atom in atoms) == 1:
        return None
    return points[[neighbour.GetIdx() for atom in atoms for neighbour in atom.GetNeighbors()]].mean()


def _render_hydrogens_and_charge(
    atom: Chem.Atom, points: np.ndarray, font_size: float, colour: str
) -> Iterator[str]:
    """Yield the hydrogen label of `atom`, on the side that is furthest from its bonds, and its charge."""
    point = points[atom.GetIdx()]
    half_width = font_size * (0.16 + 0.22 * len(atom.GetSymbol()))
    directions = np.exp(1j * np.angle(points[[other.GetIdx() for other in atom.GetNeighbors()]] - point))
    sides = (1, -1, 1j, -1j) if len(directions) > 1 else (1, -1)  # right, left, below, above
    # The cost of a side is the cosine to the nearest bond, plus a penalty for above and below.
    side = min(sides, key=lambda side: (directions / side).real.max(initial=-1) + 0.55 * abs(side.imag))
    # An atom with five or more bonds, such as a vertex of a borane cage, has no space for the label.
    hydrogen_count = atom.GetNumExplicitHs() if atom.GetDegree() < 5 else 0
    if hydrogen_count:
        subscript = (
            f'<tspan dy="0.25em" font-size="70%">{hydrogen_count}</tspan>' if hydrogen_count > 1 else ""
        )
        offset = side * 0.92 * font_size - 0.36 * font_size if side.imag else side * half_width
        yield render_text(
            point + offset, f"H{subscript}", font_size, colour, "end" if side == -1 else "start"
        )
    if charge := atom.GetFormalCharge():
        offset = half_width - 0.5j * font_size + (0.72 * font_size if hydrogen_count and side == 1 else 0)
        yield render_text(point + offset, format_charge(charge), 0.75 * font_size, colour, "start")
