"""Interactive views of a molecule as self-contained HTML pages: a pyvis graph and a 3Dmol.js model."""

import re
from collections.abc import Callable, Sequence

import numpy as np
from pyvis.network import Network

from pathboost.molecules.chemistry.rdkit_conversion import find_hydrogen_parents
from pathboost.molecules.molecule import Molecule
from pathboost.plots.depiction.layout import compute_graph_layout, compute_layout
from pathboost.plots.depiction.svg import BACKGROUND, FOREGROUND, SECONDARY
from pathboost.plots.drawing import (
    Highlight,
    find_highlighted_bonds,
    fold_hydrogen_values,
    format_atom_name,
    map_to_colour,
)
from pathboost.plots.templating import TEMPLATES, read_vendored_script
from pathboost.study.scale import format_signed

# pyvis links to Bootstrap on a CDN even when its own resources are inlined.
_CDN_TAGS = re.compile(r'<link\s+href="https://cdn[^>]*>|<script\s+src="https://cdn[^>]*></script>')
_BORDERLESS_STYLE = "<style>body {margin: 0} center {display: none} #mynetwork {border: 0 !important}</style>"


def render_network_page(
    molecule: Molecule,
    *,
    atom_values: np.ndarray | None = None,
    paths: Sequence[Highlight] | None = None,
    groups: Sequence[Highlight] | None = None,
    limit: float = 1.0,
    dark: bool = False,
    format_value: Callable[[float], str] = format_signed,
) -> str:
    """Return a page that shows the graph with draggable nodes. The keywords are those of `draw_molecule`."""
    value_by_atom, value_by_bond = _collect_values(molecule, atom_values, paths, groups)
    parents = find_hydrogen_parents(molecule)
    elements = molecule.elements
    if molecule.is_chemical:
        layout = compute_layout(molecule)
        positions = layout.positions[layout.skeleton.atom_to_point]
    else:
        positions = compute_graph_layout(molecule)
    network = Network(
        "100vh", "100%", bgcolor=BACKGROUND[dark], font_color=FOREGROUND[dark], cdn_resources="in_line"
    )
    for atom in np.unique(parents).tolist():
        background = map_to_colour(value_by_atom.get(atom, 0), limit, dark)
        network.add_node(
            atom,
            label=elements[atom].center(3),
            # pyvis renders every tooltip as HTML if any contains "href", so a word joiner breaks it up.
            title=_format_tooltip(molecule, atom, value_by_atom.get(atom), format_value).replace(
                "href", "h\u2060ref"
            ),
            shape="circle",
            color={"background": background, "border": SECONDARY[dark]},
            x=60 * positions[atom, 0],
            y=-60 * positions[atom, 1],
        )
    for first, second in molecule.bonds.tolist():
        if parents[first] != parents[second]:
            value = value_by_bond.get(frozenset((first, second)), 0)
            is_coloured = abs(value) > 0.15 * limit  # a paler edge would be invisible on the background
            colour = map_to_colour(value, limit, dark) if is_coloured else SECONDARY[dark]
            network.add_edge(first, second, color=colour, width=10 if is_coloured else 1.5, smooth=False)
    network.toggle_physics(False)
    return _CDN_TAGS.sub("", network.generate_html()).replace("</head>", f"{_BORDERLESS_STYLE}</head>", 1)


def render_geometry_page(
    molecule: Molecule,
    *,
    atom_values: np.ndarray | None = None,
    paths: Sequence[Highlight] | None = None,
    groups: Sequence[Highlight] | None = None,
    limit: float = 1.0,
    dark: bool = False,
    format_value: Callable[[float], str] = format_signed,
) -> str:
    """Return a page with a ball-and-stick model of the atoms that have coordinates.

    The keywords are those of `draw_molecule`.
    """
    assert molecule.coordinates is not None
    value_by_atom, _ = _collect_values(molecule, atom_values, paths, groups)
    shown_atoms = np.flatnonzero(np.isfinite(molecule.coordinates).all(axis=1)).tolist()
    indices = {atom: index for index, atom in enumerate(shown_atoms)}
    elements = molecule.elements
    # View along the axis of least variance. The determinant turns a reflection into a rotation, to keep chirality.
    xyz = molecule.coordinates[shown_atoms] - molecule.coordinates[shown_atoms].mean(axis=0)
    axes = np.linalg.eigh(xyz.T @ xyz)[1][:, ::-1]
    xyz = xyz @ (axes * np.linalg.det(axes))
    metals = set(molecule.metal_atoms.tolist())
    atoms = [
        {
            **dict(zip("xyz", xyz[index].tolist(), strict=True)),
            "elem": elements[atom],
            "bonds": [indices[other] for other in molecule.neighbours(atom).tolist() if other in indices],
            "colour": map_to_colour(value_by_atom[atom], limit) if value_by_atom.get(atom) else "#c9cdd3",
            "radius": 0.6 if atom in metals else 0.2 if elements[atom] == "H" else 0.38,
            "tooltip": _format_tooltip(molecule, atom, value_by_atom.get(atom), format_value),
        }
        for atom, index in indices.items()
    ]
    library = read_vendored_script("3Dmol-min.js")
    template = TEMPLATES.get_template("geometry.html")
    return template.render(
        atoms=atoms, background=BACKGROUND[dark], foreground=FOREGROUND[dark], library=library
    )


def _collect_values(
    molecule: Molecule,
    atom_values: np.ndarray | None,
    paths: Sequence[Highlight] | None,
    groups: Sequence[Highlight] | None,
) -> tuple[dict[int, float], dict[frozenset[int], float]]:
    """Return the values that colour the atoms and the bonds. Where `paths` overlap, the largest magnitude wins."""
    value_by_atom: dict[int, float] = {}
    value_by_bond = {}
    if atom_values is not None:
        value_by_atom.update(enumerate(fold_hydrogen_values(molecule, atom_values).tolist()))
    regions = [(frozenset(atoms), value) for atoms, value in groups or ()]
    paths = regions + sorted(paths or (), key=lambda path: abs(path[1]))
    for (atoms, value), bonds in zip(paths, find_highlighted_bonds(molecule, paths), strict=True):
        value_by_atom.update(dict.fromkeys(atoms, value))
        value_by_bond.update(dict.fromkeys(bonds, value))
    return value_by_atom, value_by_bond


def _format_tooltip(
    molecule: Molecule, atom: int, value: float | None, format_value: Callable[[float], str]
) -> str:
    return format_atom_name(molecule, atom) + (f": {format_value(value)}" if value else "")
