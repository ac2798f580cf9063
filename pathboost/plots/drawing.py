"""SVG drawings of molecules and graphs, with atoms or paths coloured by their contribution to a prediction."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from html import escape
from itertools import pairwise
from typing import TypedDict

import numpy as np
from plotly.colors import hex_to_rgb

from pathboost.molecules.chemistry.rdkit_conversion import find_hydrogen_parents
from pathboost.molecules.molecule import Molecule
from pathboost.plots.depiction import svg
from pathboost.plots.depiction.labels import render_labels
from pathboost.plots.depiction.layout import compute_graph_layout, compute_layout
from pathboost.plots.depiction.structure import format_charge, render_formula, render_graph
from pathboost.plots.depiction.svg import BACKGROUND, FOREGROUND, SECONDARY
from pathboost.plots.theme import NEGATIVE_COLOUR, POSITIVE_COLOUR
from pathboost.study.scale import format_signed

# (atom indices, value). A sequence of atoms is a path, and a frozenset is a region with all its bonds.
type Highlight = tuple[Collection[int], float]

MAX_DRAWN_ATOMS = 2000
_LEGEND_HEIGHT = 46  # pixels
_LABEL_MARGIN = 22  # pixels around a drawing that has value labels
_MAX_LABELS = 12  # of groups; more would hide the molecule
_MAX_COLOUR_INTENSITY = 0.75  # at the ends of the colour scale, so that atom labels stay legible


class Colouring(TypedDict, total=False):
    """The keyword arguments of `draw_molecule` that say what to colour."""

    atom_values: np.ndarray | None
    paths: Sequence[Highlight] | None
    groups: Sequence[Highlight] | None


def draw_molecule(
    molecule: Molecule,
    *,
    atom_values: np.ndarray | None = None,
    paths: Sequence[Highlight] | None = None,
    limit: float | None = None,
    size: tuple[int, int] = (560, 440),
    dark: bool = False,
    legend: str | None = "contribution",
    selected: int | None = None,
    groups: Sequence[Highlight] | None = None,
    format_value: Callable[[float], str] = format_signed,
    label_paths: bool = False,
    atom_labels: Mapping[int, str] | None = None,
) -> str:
    """Draw a skeletal formula, or the nodes and edges of a graph that is not a molecule.

    The drawing shows connectivity, not geometry. Positive values are orange and negative values are blue.

    Parameters
    ----------
    molecule : Molecule
        The molecule or graph. With more than 2,000 atoms, the drawing contains only a note.
    atom_values : ndarray of shape (n_atoms,), optional
        One value per atom, such as ``model.explain(molecule).atoms``, drawn as coloured discs.
        The value of an implicit hydrogen is added to that of its neighbour.
    paths : sequence of (atom indices, float), optional
        Paths to highlight, with a value each. A sequence of indices highlights the bonds between
        consecutive atoms, and a frozenset all bonds among its atoms. Smaller magnitudes are drawn on top.
    limit : float, optional
        The colour scale runs from ``-limit`` to ``limit``. The default is the largest magnitude drawn,
        apart from that of a metal.
        Pass the same value to put several drawings on one scale.
    size : (int, int), default=(560, 440)
        Width and height in pixels.
    dark : bool, default=False
        Whether to use colours for a dark background.
    legend : str or None, default="contribution"
        The title of the colour scale, or None to omit the scale.
    selected : int, optional
        The index of an atom to mark with a dashed circle.
    groups : sequence of (atom indices, float), optional
        Disjoint groups of atoms, such as the ligands in ``model.explain(molecule).groups``. Each is tinted, and
        the 12 largest values are written beside their groups.
    format_value : callable, optional
        Converts a value to the text of a label, a tooltip or the legend.
    label_paths : bool, default=False
        Whether to write each distinct value of `paths` beside the end of its ribbon.
    atom_labels : dict from int to str, optional
        Texts to write beside atoms, such as position numbers.

    Returns
    -------
    str
        An SVG document. Each drawn atom has a transparent ``<circle data-atom="index">`` with a tooltip.

    Examples
    --------
    >>> from pathboost import load_example
    >>> from pathboost.plots.drawing import draw_molecule
    >>> molecule = load_example().molecules[0]
    >>> first_bond = molecule.bonds[0].tolist()
    >>> svg = draw_molecule(molecule, paths=[(first_bond, 0.4)], legend="gap / eV")
    >>> svg.startswith("<svg") and "+0.4 raises" in svg
    True
    """
    width, height = size
    label = molecule.name or molecule.formula
    if not 0 < molecule.n_atoms <= MAX_DRAWN_ATOMS:
        note = f"{molecule.n_atoms:,} atoms or nodes: drawings show up to {MAX_DRAWN_ATOMS:,}"
        note_element = svg.render_text(complex(width, height) / 2, note, width / 34, SECONDARY[dark])
        return svg.render_svg(label, size, [note_element])
    has_values = atom_values is not None or bool(paths) or bool(groups)
    has_legend = has_values and legend is not None
    layout = compute_layout(molecule) if molecule.is_chemical else None
    positions = layout.positions if layout else compute_graph_layout(molecule)
    canvas = (width, height - _LEGEND_HEIGHT * has_legend)
    path_ends = _list_path_ends(paths or ()) if label_paths else []
    margin = _LABEL_MARGIN if groups or path_ends or atom_labels else 0
    points, bond_length = svg.scale_to_pixels(positions, canvas[0] - 2 * margin, canvas[1] - 2 * margin)
    points += complex(margin, margin)
    atom_points = points[layout.skeleton.atom_to_point] if layout else points
    values = None if atom_values is None else fold_hydrogen_values(molecule, atom_values)
    colouring = Colouring(atom_values=atom_values, paths=paths, groups=groups)
    limit = limit or compute_colour_limit([(molecule, colouring)])

    elements = (
        [] if values is None else list(_render_value_discs(atom_points, values, limit, bond_length, dark))
    )
    for atoms, value in groups or ():
        elements += _render_highlights(
            molecule, atom_points, [(frozenset(atoms), value)], limit, bond_length, dark
        )
    elements += _render_highlights(molecule, atom_points, paths or (), limit, bond_length, dark)
    if layout:
        elements += render_formula(layout.skeleton, points, bond_length, dark, colour_elements=not has_values)
    else:
        elements += render_graph(molecule.elements, molecule.bonds, points, bond_length, dark)
    obstacles = np.unique(np.append(atom_points, atom_points[molecule.bonds].mean(axis=1)))
    if molecule.charge and len(molecule.metal_atoms):
        right = min(width - 26, points.real.max() + bond_length)
        top = max(12, points.imag.min() - 0.7 * bond_length)
        elements += _render_charge_bracket(molecule.charge, complex(right, top), dark)
        obstacles = np.append(obstacles, complex(right + 8, top))
    labelled = sorted([*(groups or ()), *path_ends], key=lambda item: -abs(item[1]))[:_MAX_LABELS]
    labels = [
        (format_value(value), _get_outline_colour(value, dark), atom_points[list(atoms)])
        for atoms, value in labelled
    ]
    labels += [(text, SECONDARY[dark], atom_points[[atom]]) for atom, text in (atom_labels or {}).items()]
    elements += render_labels(labels, obstacles, canvas, bond_length, dark)
    if selected is not None:
        dashed = f'fill="none" stroke="{FOREGROUND[dark]}" stroke-width="2" stroke-dasharray="3 4"'
        elements.append(svg.render_circle(atom_points[selected], 0.55 * bond_length, dashed))
    if has_legend:
        elements += _render_legend(legend or "", limit, size, dark, dark, format_value)
    elements += _render_click_targets(molecule, atom_points, values, bond_length, format_value)
    return svg.render_svg(label, size, elements)


def draw_thumbnail(molecule: Molecule, size: tuple[int, int] = (260, 200), dark: bool = False) -> str:
    """Return a small SVG drawing with no highlights."""
    return draw_molecule(molecule, size=size, dark=dark)


def draw_legend(
    title: str,
    limit: float,
    dark: bool = False,
    white_zero: bool = False,
    *,
    format_value: Callable[[float], str] = format_signed,
) -> str:
    """Return the colour scale alone as SVG. `white_zero` keeps zero white in the dark theme, as in 3D."""
    size = (460, _LEGEND_HEIGHT)
    elements = _render_legend(title, limit, size, dark, dark and not white_zero, format_value)
    return svg.render_svg("Colour scale", size, elements)


def find_highlighted_bonds(molecule: Molecule, paths: Sequence[Highlight]) -> Iterator[list[frozenset[int]]]:
    """Yield the bonds of each highlight: between consecutive atoms of a path, or all within a region."""
    bonds = dict.fromkeys(map(frozenset, molecule.bonds.tolist()))  # an ordered set
    for atoms, _ in paths:
        if isinstance(atoms, frozenset):
            yield [bond for bond in bonds if bond <= atoms]
        else:
            yield [pair for pair in map(frozenset, pairwise(atoms)) if pair in bonds]


def fold_hydrogen_values(molecule: Molecule, atom_values: np.ndarray) -> np.ndarray:
    """Return `atom_values` with the value of each implicit hydrogen moved to its neighbour."""
    return np.bincount(find_hydrogen_parents(molecule), weights=atom_values, minlength=molecule.n_atoms)


def compute_colour_limit(drawings: Iterable[tuple[Molecule, Colouring]]) -> float:
    """Return the largest magnitude in `drawings` (1.0 if all are zero), as their common `limit`.

    The value of a metal counts only if all others are zero, since it could leave every ligand colourless.
    """
    values: list[float] = []
    metal_values: list[float] = []
    for molecule, colouring in drawings:
        metals = molecule.metal_atoms
        if (atom_values := colouring.get("atom_values")) is not None:
            folded = fold_hydrogen_values(molecule, atom_values)
            values += np.delete(folded, metals).tolist()
            metal_values += folded[metals].tolist()
        values += [value for _, value in colouring.get("paths") or ()]
        for atoms, value in colouring.get("groups") or ():
            (metal_values if np.isin(list(atoms), metals).all() else values).append(value)
    return max(map(abs, values), default=0) or max(map(abs, metal_values), default=0) or 1.0


def map_to_colour(value: float, limit: float, dark: bool = False) -> str:
    """Return a hex colour between the background, at 0, and the colour of the sign of `value`, at ±`limit`."""
    intensity = _MAX_COLOUR_INTENSITY * min(abs(value) / limit, 1)
    sign_colour = POSITIVE_COLOUR if value > 0 else NEGATIVE_COLOUR
    channels = zip(hex_to_rgb(BACKGROUND[dark]), hex_to_rgb(sign_colour), strict=True)
    return "#" + bytes(round(start + intensity * (end - start)) for start, end in channels).hex()


def format_atom_name(molecule: Molecule, atom: int) -> str:
    """Return the element and the 1-based index of `atom`, such as "N3"."""
    element = molecule.elements[atom]
    return f"{element}{atom + 1}" if molecule.is_chemical else f"{element} (node {atom + 1})"


def _render_value_discs(
    atom_points: np.ndarray, values: np.ndarray, limit: float, bond_length: float, dark: bool
) -> Iterator[str]:
    """Yield a coloured disc for each atom with a non-zero value, with the largest magnitude on top."""
    for atom in np.argsort(np.abs(values)):
        if value := values[atom]:
            radius = bond_length * (0.3 + 0.2 * min(abs(value) / limit, 1) ** 0.5)
            fill = map_to_colour(value, limit, dark)
            outline = map_to_colour(value * 2 + np.sign(value) * limit / 4, limit, dark)
            yield svg.render_circle(atom_points[atom], radius, f'fill="{fill}" stroke="{outline}"')


def _render_highlights(
    molecule: Molecule,
    atom_points: np.ndarray,
    paths: Sequence[Highlight],
    limit: float,
    bond_length: float,
    dark: bool,
) -> Iterator[str]:
    """Yield one outlined band per distinct value in `paths`, with narrower bands for smaller magnitudes."""
    segments_by_value: dict[float, list[str]] = {}
    paths = sorted(paths, key=lambda path: -abs(path[1]))
    for (atoms, value), bonds in zip(paths, find_highlighted_bonds(molecule, paths), strict=True):
        # A zero-length segment draws a dot, which marks an atom that has no highlighted bond.
        pairs = [*map(sorted, bonds), *([atom, atom] for atom in atoms)]
        segments_by_value.setdefault(value, []).extend(
            svg.format_segment(*atom_points[pair]) for pair in pairs
        )
    band_count = len(segments_by_value)
    widths = np.linspace(0.86, max(0.26, 1.06 - 0.2 * band_count), band_count) * bond_length
    for (value, segments), width in zip(segments_by_value.items(), widths, strict=True):
        unique_segments = dict.fromkeys(segments)
        outline = svg.render_path(unique_segments, _get_outline_colour(value, dark), width + 1.6)
        fill = svg.render_path(unique_segments, map_to_colour(value, limit, dark), width)
        yield f'<g class="highlight">{outline}{fill}</g>'


def _list_path_ends(paths: Sequence[Highlight]) -> list[Highlight]:
    """Return, for each distinct value, the last atoms of its paths and all atoms of its regions."""
    atoms_by_value: dict[float, list[int]] = {}
    for atoms, value in paths:
        atoms_by_value.setdefault(value, []).extend(
            atoms if isinstance(atoms, frozenset) else list(atoms)[-1:]
        )
    return [(atoms, value) for value, atoms in atoms_by_value.items() if atoms]


def _get_outline_colour(value: float, dark: bool) -> str:
    return POSITIVE_COLOUR if value > 0 else NEGATIVE_COLOUR if value < 0 else SECONDARY[dark]


def _render_charge_bracket(charge: int, corner: complex, dark: bool) -> Iterator[str]:
    """Yield a corner bracket at `corner`, and the overall `charge` of a complex to its right."""
    segments = [svg.format_segment(corner - 12, corner), svg.format_segment(corner, corner + 12j)]
    yield svg.render_path(segments, SECONDARY[dark], 1.2)
    yield svg.render_text(corner + 4, format_charge(charge), 15, FOREGROUND[dark], "start")


def _render_legend(
    title: str,
    limit: float,
    size: tuple[int, int],
    dark: bool,
    dark_scale: bool,
    format_value: Callable[[float], str],
) -> Iterator[str]:
    """Yield the colour bar and its labels at the bottom of a drawing. `dark_scale` makes zero dark."""
    centre = complex(size[0] / 2, size[1] - 28)
    half_width = min(90, size[0] / 5)
    colours = [map_to_colour(value, 1, dark_scale) for value in (-1, 0, 1)]
    stops = "".join(
        f'<stop offset="{index / 2}" stop-color="{colour}"/>' for index, colour in enumerate(colours)
    )
    yield f'<linearGradient id="scale-{int(dark_scale)}">{stops}</linearGradient>'
    yield (
        f'<rect x="{centre.real - half_width}" y="{centre.imag - 5}" width="{2 * half_width}" height="10" '
        f'rx="5" fill="url(#scale-{int(dark_scale)})" stroke="{SECONDARY[dark]}" stroke-width="0.5"/>'
    )
    yield svg.render_text(
        centre - half_width - 8, f"lowers {format_value(-limit)}", 13, FOREGROUND[dark], "end"
    )
    yield svg.render_text(
        centre + half_width + 8, f"{format_value(limit)} raises", 13, FOREGROUND[dark], "start"
    )
    yield svg.render_text(centre + 18j, escape(title), 12, SECONDARY[dark])


def _render_click_targets(
    molecule: Molecule,
    atom_points: np.ndarray,
    values: np.ndarray | None,
    bond_length: float,
    format_value: Callable[[float], str],
) -> Iterator[str]:
    """Yield a transparent circle with a tooltip and a `data-atom` index for each drawn atom."""
    for atom in np.unique(find_hydrogen_parents(molecule)).tolist():
        tooltip = escape(format_atom_name(molecule, atom)) + (
            "" if values is None else f": {format_value(values[atom])}"
        )
        attributes = f'data-atom="{atom}" fill-opacity="0"'
        yield svg.render_circle(
            atom_points[atom], 0.45 * bond_length, attributes, f"<title>{tooltip}</title>"
        )
